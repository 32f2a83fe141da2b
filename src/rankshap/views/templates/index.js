const {columns, rows: listed, sortedBy} = JSON.parse(byId("data").textContent);
const FIRST_ROWS = 100;
const DIGITS = 3;
const collator = new Intl.Collator(undefined, {numeric: true});
const folded = text => text.normalize("NFKD").replace(/[\p{M}\p{Cf}]/gu, "").toLowerCase();
const rows = listed.map(([link, ...cells]) => ({link, cells, text: folded(cells.filter(cell => typeof cell === "string").join(" "))}));
const largest = columns.map((_, at) => rows.reduce((most, row) => Math.max(most, Math.abs(row.cells[at]) || 0), 0));

function readSort() {
  const sort = address.read().get("sort") ?? sortedBy;
  return {at: columns.findIndex(column => column.key === sort.replace(/^-/, "")), sign: sort.startsWith("-") ? -1 : 1};
}

// Empty cells go last, whichever way the rest go.
function comparer({at, sign}) {
  const isEmpty = cell => cell === null || cell === "";
  return ({cells: {[at]: one}}, {cells: {[at]: other}}) => {
    if (isEmpty(one) || isEmpty(other)) return isEmpty(one) - isEmpty(other);
    return sign * (columns[at].kind === "text" ? collator.compare(one, other) : one - other);
  };
}

// From and to are shares of the meter's width.
function meter(className, from, to) {
  const track = element("span", "meter");
  const fill = element("span", className);
  fill.style.left = `${100 * Math.min(from, to)}%`;
  fill.style.width = `${100 * Math.abs(to - from)}%`;
  track.append(fill);
  return track;
}

const CELLS = {
  text: value => [value],
  count: value => [value],
  number: value => [value.toFixed(DIGITS)],
  score: (value, most) => [value.toFixed(DIGITS), meter("up", 0, value / Math.max(1, most))],
  change: (value, most) => [value ? signed(value, DIGITS) : "0", meter(value < 0 ? "down" : "up", 0.5, 0.5 + value / (2 * most || 1))],
};

const classOf = column => `${column.kind}-cell ${column.key}-column` + (column.on_phones ? "" : " wide");

function tableRow({link, cells}) {
  const row = element("tr");
  const anchor = element("a");
  anchor.href = link;
  anchor.append(isolated(cells[0] || "(an empty query)"));
  row.append(...columns.map((column, at) => {
    const cell = element("td", classOf(column));
    if (at === 0) cell.append(anchor);
    else if (cells[at] !== null) cell.append(...CELLS[column.kind](cells[at], largest[at]));
    return cell;
  }));
  return row;
}

function draw() {
  const state = address.read();
  const sort = readSort();
  const typed = state.get("find") ?? "";
  const wanted = folded(typed).split(/\s+/);
  const found = rows.filter(row => wanted.every(word => row.text.includes(word)));
  if (sort.at >= 0) found.sort(comparer(sort));
  const shown = state.has("all") ? found : found.slice(0, FIRST_ROWS);
  const body = element("tbody");
  for (const row of shown) body.append(tableRow(row));
  byId("queries").tBodies[0].replaceWith(body);
  [...byId("queries").rows[0].cells].forEach((heading, at) => {
    heading.ariaSort = at !== sort.at ? null : sort.sign > 0 ? "ascending" : "descending";
  });
  if (byId("search").value !== typed) byId("search").value = typed;
  const [first, matching, all] = [shown, found, rows].map(each => each.length.toLocaleString("en"));
  const count = typed.trim() ? `Queries that match: ${matching} of ${all}.` : `Queries: ${all}.`;
  byId("count").textContent = found.length ? count + (shown.length < found.length ? ` The first ${first} are shown.` : "") : "No query matches.";
  byId("all").hidden = shown.length === found.length;
}

byId("queries").rows[0].append(...columns.map((column, at) => {
  const heading = element("th", classOf(column));
  const button = element("button", "", column.label);
  heading.scope = "col";
  button.addEventListener("click", () => {
    const sort = readSort();
    address.write({sort: (sort.at === at && sort.sign > 0 ? "-" : "") + column.key}, {replace: true});
    draw();
  });
  heading.append(button);
  return heading;
}));
byId("search").addEventListener("input", event => {
  address.write({find: event.target.value}, {replace: true});
  draw();
});
byId("all").addEventListener("click", () => {
  address.write({all: "1"}, {replace: true});
  draw();
  byId("queries").tBodies[0].rows[FIRST_ROWS].querySelector("a").focus();
});
address.watch(draw);
draw();
