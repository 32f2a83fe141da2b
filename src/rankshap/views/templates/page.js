const data = JSON.parse(document.getElementById("data").textContent);
const byId = id => document.getElementById(id);
const SHOWN_BARS = 12, FAINTEST = 0.12;
const strongest = data.documents.reduce((most, doc) => Math.max(most, Math.abs(doc.movers[0]?.[1] ?? 0)), 0);
let chosen = null;

function largest(cells) {
  const rows = cells.filter(cell => cell[1]).map(([term, value, margin]) => ({term, value, margin, word: data.words[term]}));
  return rows.sort((a, b) => Math.abs(b.value) - Math.abs(a.value)).slice(0, SHOWN_BARS);
}

function markText(parent, pieces) {
  for (const [before, word, after, term, lift] of pieces) {
    parent.append(before);
    if (word === undefined) continue;
    const mark = element("span", "term", word), share = Math.abs(lift) / strongest;
    mark.dataset.term = term;
    if (lift) mark.title = (lift > 0 ? "lifts this document: " : "sinks this document: ") + signed(lift);
    if (share > FAINTEST) {
      mark.classList.add(lift > 0 ? "lifts" : "sinks");
      mark.style.setProperty("--strength", 0.55 * share ** 0.7);
    }
    parent.append(mark, after);
  }
}

function documentItem(doc, place) {
  const item = element("li"), head = element("div", "soft"), text = element("p"), movers = element("div");
  head.append(element("span", "rank", place + 1 + "."), `${doc.id} · score ${doc.score}`, doc.cut ? " · the ranker reads only this much" : "");
  text.dir = "auto";
  markText(text, doc.pieces);
  for (const [term, lift] of doc.movers) {
    const chip = element("button", "term chip " + (lift > 0 ? "lifts" : "sinks"), `${lift > 0 ? "▲" : "▼"} ${data.words[term].slice(0, 40)}`);
    chip.dataset.term = term;
    chip.setAttribute("aria-label", `${data.words[term]} ${lift > 0 ? "lifts" : "sinks"} this document`);
    movers.append(chip);
  }
  item.append(head, text, movers);
  return item;
}

function choose(term) {
  chosen = term;
  for (const mark of document.querySelectorAll("[data-term]")) {
    const isChosen = Number(mark.dataset.term) === term;
    mark.classList.toggle("chosen", isChosen);
    if (mark.tagName === "BUTTON") mark.setAttribute("aria-pressed", isChosen);
  }
  if (term === null) return byId("status").replaceChildren();
  const holders = data.documents.flatMap((doc, place) => {
    const piece = doc.pieces.find(piece => piece[3] === term);
    return piece ? [`${place + 1}` + (piece[4] ? ` (${signed(piece[4])})` : "")] : [];
  });
  const where = holders.length ? ` In documents ${holders.slice(0, 10).join(", ")}${holders.length > 10 ? " and more" : ""}.` : "";
  byId("status").textContent = `“${data.words[term].slice(0, 80)}”: ${signed(data.values[term], 4)} for the whole order.${where}`;
}

function compare() {
  const [first, second] = ["first", "second"].map(id => Number(byId(id).value)).sort((a, b) => a - b);
  byId("duel-title").textContent = first === second ? "Choose two different documents."
    : `Bars to the right put document ${first + 1} above document ${second + 1}; bars to the left would swap them.`;
  drawBars(byId("duel"), largest(data.duels[`${first},${second}`] ?? []));
  choose(chosen);
}

if (data.query.length) markText(byId("query"), data.query);
drawBars(byId("bars"), largest(data.values.map((value, term) => [term, value, data.margins[term]])));
byId("documents").append(...data.documents.map(documentItem));
byId("known").append(...data.words.map(word => new Option(word)));
if (byId("duel")) {
  const contenders = data.documents.filter((_, place) => place === 0 || data.duels[`0,${place}`]);
  for (const [id, start] of [["first", 0], ["second", 1]]) {
    byId(id).append(...contenders.map((doc, place) => new Option(`${place + 1}. ${doc.id.slice(0, 20)}`, place)));
    byId(id).value = start;
    byId(id).addEventListener("change", compare);
  }
  compare();
}
byId("find").addEventListener("input", event => {
  const term = data.words.findIndex(word => word.toLowerCase() === event.target.value.trim().toLowerCase());
  choose(term < 0 ? null : term);
});
document.addEventListener("click", event => {
  const term = event.target.closest("[data-term]")?.dataset.term;
  if (term !== undefined) choose(Number(term) === chosen ? null : Number(term));
});
document.addEventListener("keydown", event => event.key === "Escape" && choose(null));
