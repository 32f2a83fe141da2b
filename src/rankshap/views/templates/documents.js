const FAINTEST = 0.12, MOVERS = 5, LONGEST_CHIP = 40;

// `lifts` maps a term to what it does for this text, and `strongest` gets the deepest colour.
function markText(parent, pieces, lifts = new Map(), strongest = 1) {
  for (const [before, word, after, term] of pieces) {
    parent.append(before);
    if (word === undefined) continue;
    const mark = element("span", "term", word), lift = lifts.get(term), share = Math.abs(lift) / strongest;
    mark.dataset.term = term;
    if (lift) mark.title = (lift > 0 ? "lifts this document: " : "sinks this document: ") + signed(lift);
    if (share > FAINTEST) {
      mark.classList.add(lift > 0 ? "lifts" : "sinks");
      mark.style.setProperty("--strength", 0.55 * share ** 0.7);
    }
    parent.append(mark, after);
  }
}

function valueList(className, values) {
  const list = element("dl", `values ${className}`);
  for (const [name, value] of values) {
    const entry = element("div");
    entry.append(element("dt", "field", name), element("dd", "", value));
    list.append(entry);
  }
  return values.length ? [list] : [];
}

function gradeBadge(doc) {
  if (!payload.grades) return [];
  const grade = new Map(payload.grades).get(doc.id);
  if (grade === undefined) return [element("span", "grade unjudged", "unjudged")];
  const badge = element("span", grade > 0 ? "grade relevant" : "grade", `judged ${grade}`);
  if (grade > 0) badge.style.setProperty("--strength", 0.1 + 0.35 * grade / payload.topGrade);
  return [badge];
}

function documentHead(doc) {
  const head = element("div", "soft head"), before = new Map(payload.ranksBefore).get(doc.id) ?? doc.rank;
  head.append(element("span", "rank", doc.rank + "."), ...gradeBadge(doc));
  if (before !== doc.rank) head.append(element("span", "moved", `${before > doc.rank ? "▲ up" : "▼ down"} from ${before}`));
  head.append(isolated(doc.id), ` · score ${doc.score}`);
  if (doc.cut) head.append(" · the ranker reads only this much");
  return head;
}

function documentBody(doc, lifts, strongest) {
  const texts = doc.texts.flatMap(([name, pieces]) => {
    const text = element("p", "text");
    text.dir = "auto";
    text.dataset.field = name;
    markText(text, pieces, lifts, strongest);
    return name ? [element("div", "field", name), text] : [text];
  });
  const signals = doc.signals.map(([name, value]) => [`signal ${name}`, value]);
  return [...texts, ...valueList("fields", doc.values), ...valueList("signals", signals)];
}

function moverChip([term, lift]) {
  const chip = element("button", "term chip " + (lift > 0 ? "lifts" : "sinks"), lift > 0 ? "▲ " : "▼ ");
  chip.append(isolated(shortened(view.words[term], LONGEST_CHIP)));
  chip.dataset.term = term;
  chip.setAttribute("aria-label", `${view.words[term]} ${lift > 0 ? "lifts" : "sinks"} this document`);
  return chip;
}

function documentItem(doc, place) {
  const item = element("li"), actions = element("div", "actions");
  item.dataset.doc = doc.id;
  item.classList.toggle("after-gap", doc.rank > (view.documents[place - 1]?.rank ?? 0) + 1 && doc.rank > place + 1);
  actions.append(...doc.lifts.slice(0, MOVERS).map(moverChip));
  if (canCompare()) {
    const compare = element("button", "quiet compare", "Compare");
    compare.dataset.compare = doc.id;
    compare.setAttribute("aria-label", `Compare document ${doc.rank}`);
    actions.append(compare);
  }
  item.append(documentHead(doc), ...documentBody(doc, view.liftsOf.get(doc.id), view.strongestLift), actions);
  return item;
}

// An item with `data-keep` is being edited: it stays as it is, and is never taken out of the page.
function drawDocuments() {
  const list = byId("documents");
  const kept = new Map([...list.querySelectorAll(":scope > [data-keep]")].map(item => [item.dataset.doc, item]));
  const items = view.documents.map((doc, place) => kept.get(doc.id) ?? documentItem(doc, place));
  for (const old of [...list.children]) if (!items.includes(old)) old.remove();
  items.forEach((item, place) => list.children[place] === item || list.insertBefore(item, list.children[place] ?? null));
}

function drawLegend() {
  const {unit} = view;
  if (!view.hasLifts) {
    byId("legend").textContent = view.isExplained ? `${view.method} gives one value for the whole list, and none for single documents.` : "";
    return;
  }
  byId("legend").replaceChildren(
    "A ", element("span", "lifts", "blue"), ` ${unit} lifts its document and an `, element("span", "sinks", "orange, underlined"),
    ` one sinks it. Under each document are the ${unit}s that move it most; a ${unit} can push it down by lifting a rival.`);
}
