const FAINTEST = 0.12;
const MOVERS = 5;
const LONGEST_CHIP = 40;
const LAID_OUT_AT_ONCE = 100;
const LONGEST_UNFOLDED = 1200;
// The strongest mark has this much colour. The exponent, being below 1, keeps the weaker ones visible.
const DEEPEST_COLOUR = 0.55;
const COLOUR_EXPONENT = 0.7;
const unfolded = new Set();  // by id, so that they stay open when the list is drawn again

// Colours: `values` by term, of which `strongest` gets the deepest, and `meanings` of a positive and a negative one.
const PLAIN = {values: new Map()};

function paint(mark, term, {values, strongest, meanings}) {
  const value = values.get(term);
  const share = Math.abs(value) / strongest;
  mark.classList.add("term");
  mark.dataset.term = term;
  if (value) mark.title = `${meanings[value > 0 ? 0 : 1]}: ${signed(value)}`;
  if (share > FAINTEST) {
    mark.classList.add(value > 0 ? "lifts" : "sinks");
    mark.style.setProperty("--strength", DEEPEST_COLOUR * share ** COLOUR_EXPONENT);
  }
  return mark;
}

function markText(parent, pieces, colours = PLAIN) {
  for (const [before, word, after, term] of pieces) {
    parent.append(before);
    if (word !== undefined) parent.append(paint(element("span", "", word), term, colours), after);
  }
}

function valueEntry(name, value) {
  const entry = element("div");
  entry.append(element("dt", "field", name), element("dd", "", value));
  return entry;
}

// A document's numbers, by field or by signal. They are marked like words where they are the features.
function valueList(unit, values, colours) {
  const list = element("dl", `values ${unit}s`);
  for (const [name, value] of values) {
    const entry = valueEntry(unit === "signal" ? `signal ${name}` : name, value);
    if (view.unit === unit && view.numberOf.has(name)) paint(entry, view.numberOf.get(name), colours);
    list.append(entry);
  }
  return list;
}

function documentHead(doc) {
  const head = element("div", "soft head");
  const before = new Map(payload.ranksBefore).get(doc.id) ?? doc.rank;
  head.append(element("span", "rank", doc.rank + "."));
  if (payload.grades) head.append(gradeBadge(new Map(payload.grades).get(doc.id) ?? null, payload.topGrade));
  if (before !== doc.rank) head.append(element("span", "moved", `${before > doc.rank ? "▲ up" : "▼ down"} from ${before}`));
  head.append(isolated(doc.id), ` · score ${doc.score}`);
  if (doc.cut) head.append(" · the ranker reads only this much");
  return head;
}

function unreadText(doc) {
  const rest = new Map(payload.unread).get(doc.id);
  if (!rest) return [];
  const folded = element("details", "unread");
  const text = element("p", "text", rest);
  text.dir = "auto";
  folded.append(element("summary", "", "The rest, which the ranker does not read"), text);
  return [folded];
}

function documentBody(doc, colours) {
  const texts = doc.texts.flatMap(([name, pieces]) => {
    const text = element("p", "text");
    text.dir = "auto";
    text.dataset.field = name;
    markText(text, pieces, colours);
    const isNamed = name && (name !== "text" || doc.texts.length > 1 || view.unit === "field");
    return isNamed ? [element("div", "field", name), text] : [text];
  });
  const numbers = element("div", "numbers");
  numbers.append(valueList("field", doc.values, colours), valueList("signal", doc.signals, colours));
  return [...texts, ...unreadText(doc), numbers];
}

function moverChip([term, lift]) {
  const chip = element("button", "term chip " + (lift > 0 ? "lifts" : "sinks"), lift > 0 ? "▲ " : "▼ ");
  chip.append(isolated(shortened(view.words[term], LONGEST_CHIP)), element("span", "unseen", ` ${lift > 0 ? "lifts" : "sinks"} this document`));
  chip.dataset.term = term;
  return chip;
}

function foldButton(item) {
  const button = element("button", "fold quiet");
  const id = item.dataset.doc;
  const drawFold = () => {
    item.classList.toggle("folded", !unfolded.has(id));
    button.textContent = unfolded.has(id) ? "Show less" : "Show the whole text";
  };
  button.addEventListener("click", () => {
    if (!unfolded.delete(id)) unfolded.add(id);
    drawFold();
    item.scrollIntoView({block: "nearest"});
  });
  drawFold();
  return button;
}

function documentItem(doc, place) {
  const item = element("li");
  const actions = element("div", "actions");
  item.dataset.doc = doc.id;
  item.classList.toggle("after-gap", doc.rank > (view.documents[place - 1]?.rank ?? 0) + 1 && doc.rank > place + 1);
  const meanings = ["lifts this document", "sinks this document"];
  item.append(documentHead(doc), ...documentBody(doc, {values: view.liftsOf.get(doc.id), strongest: view.strongestLift, meanings}));
  actions.append(...doc.lifts.slice(0, MOVERS).map(moverChip));
  if ([...item.querySelectorAll(":scope > .text")].some(text => text.textContent.length > LONGEST_UNFOLDED)) actions.append(foldButton(item));
  if (canCompare() && (api.isLive || view.hasLifts)) {
    const other = view.documents[place ? 0 : 1];
    const compare = element("button", "quiet compare", `Compare with ${other.rank}`);
    compare.dataset.compare = doc.id;
    compare.setAttribute("aria-label", `${compare.textContent}: document ${doc.rank}`);
    actions.append(compare);
  }
  item.append(actions);
  return item;
}

function drawDocuments() {
  byId("documents").replaceChildren(...view.documents.map(documentItem));
  byId("documents").classList.toggle("long", view.documents.length > LAID_OUT_AT_ONCE);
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
