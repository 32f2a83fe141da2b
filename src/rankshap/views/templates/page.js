const data = JSON.parse(document.getElementById("data").textContent);
const byId = id => document.getElementById(id);
const SHOWN_BARS = 12, FAINTEST = 0.12, LONGEST_ID = 24;
const strongest = data.documents.reduce((most, doc) => Math.max(most, Math.abs(doc.movers[0]?.[1] ?? 0)), 0);
const piecesOf = doc => doc.texts.flatMap(([, pieces]) => pieces);
const contenders = [...new Set(Object.keys(data.duels).flatMap(pair => pair.split(",").map(Number)))].sort((a, b) => a - b);

// Every way that a term is written anywhere on the page.
const termOfForm = new Map(data.words.map((word, term) => [word.toLowerCase(), term]));
for (const [, word, , term] of [...data.query, ...data.documents.flatMap(piecesOf)]) {
  if (word && !termOfForm.has(word.toLowerCase())) termOfForm.set(word.toLowerCase(), term);
}

// The chosen terms and the pair live in the address, so that a link, a reload and Back all restore them.
function readState() {
  const address = new URLSearchParams(location.hash.slice(1));
  const terms = address.getAll("word").map(word => termOfForm.get(word.toLowerCase())).filter(term => term !== undefined);
  const pair = ["first", "second"].map(name => contenders.find(place => data.documents[place].id === address.get(name)));
  return {terms, pair: pair.includes(undefined) ? openingPair() : pair};
}

function changeState(changes) {
  state = {...state, ...changes};
  const address = new URLSearchParams(state.terms.map(term => ["word", data.words[term]]));
  state.pair.forEach((place, side) => address.set(side ? "second" : "first", data.documents[place].id));
  try {
    history.replaceState(null, "", "#" + address);
  } catch {}  // a notebook's frame has no address of its own
  draw();
}

function openingPair() {
  const [best, next] = contenders;
  const lower = contenders.find(place => data.documents[place].score !== data.documents[best].score);
  return contenders.length ? [best, lower ?? next] : [];
}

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

function textField([name, pieces]) {
  const text = element("p", "text");
  text.dir = "auto";
  markText(text, pieces);
  return name ? [element("div", "field", name), text] : [text];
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

function moverChip([term, lift]) {
  const chip = element("button", "term chip " + (lift > 0 ? "lifts" : "sinks"), lift > 0 ? "▲ " : "▼ ");
  chip.append(element("bdi", "", shortened(data.words[term], 40)));
  chip.dataset.term = term;
  chip.setAttribute("aria-label", `${data.words[term]} ${lift > 0 ? "lifts" : "sinks"} this document`);
  return chip;
}

function documentItem(doc) {
  const item = element("li"), head = element("div", "soft"), movers = element("div");
  head.append(element("span", "rank", doc.rank + "."), element("bdi", "", doc.id), ` · score ${doc.score}`);
  if (doc.cut) head.append(" · the ranker reads only this much");
  movers.append(...doc.movers.map(moverChip));
  const signals = doc.signals.map(([name, value]) => [`signal ${name}`, value]);
  item.append(head, ...doc.texts.flatMap(textField), ...valueList("fields", doc.values), ...valueList("signals", signals), movers);
  return item;
}

// The middle goes, since long ids often differ only at one end.
function shortened(text, longest) {
  const letters = [...text], half = longest / 2;
  return letters.length <= longest ? text : letters.slice(0, half).join("") + "…" + letters.slice(-half).join("");
}

function describeTerm(term) {
  const holders = data.documents.flatMap(doc => {
    const piece = piecesOf(doc).find(piece => piece[3] === term);
    return piece ? [`${doc.rank}` + (piece[4] ? ` (${signed(piece[4])})` : "")] : [];
  });
  const where = holders.length ? ` In documents ${holders.join(", ")}.` : "";
  return ["“", element("bdi", "", shortened(data.words[term], 80)), `”: ${signed(data.values[term], 4)} for the whole order.${where} `];
}

function drawChosen() {
  for (const mark of document.querySelectorAll("[data-term]")) {
    const isChosen = state.terms.includes(Number(mark.dataset.term));
    mark.classList.toggle("chosen", isChosen);
    if (mark.tagName === "BUTTON") mark.setAttribute("aria-pressed", isChosen);
  }
  byId("status").replaceChildren(...state.terms.flatMap(describeTerm));
}

function duelTitle(first, second) {
  const [one, other] = [first, second].map(place => data.documents[place]);
  if (first === second) return "Choose two different documents.";
  const bars = `Bars to the right put document ${one.rank} above document ${other.rank}, and bars to the left below it.`;
  if (one.score === other.score) return `These two documents tie. ${duelCells(first, second).length ? bars : "Nothing tells them apart."}`;
  return `Document ${one.rank} is ${first < second ? "above" : "below"} document ${other.rank}. ${bars}`;
}

function duelCells(first, second) {
  const flipped = (data.duels[`${second},${first}`] ?? []).map(([term, value, margin]) => [term, -value, margin]);
  return data.duels[`${first},${second}`] ?? flipped;
}

function draw() {
  if (byId("duel")) {
    const [first, second] = state.pair;
    byId("first").value = first;
    byId("second").value = second;
    byId("duel-title").textContent = duelTitle(first, second);
    const key = `${first},${second}`;
    if (byId("duel").dataset.pair !== key) drawBars(byId("duel"), largest(duelCells(first, second)));
    byId("duel").dataset.pair = key;
  }
  drawChosen();
}

// Text without spaces, or a phrase, is several terms.
function termsOfTyped(typed) {
  if (termOfForm.has(typed)) return [termOfForm.get(typed)];
  for (const pieces of [data.query, ...data.documents.flatMap(doc => doc.texts.map(([, pieces]) => pieces))]) {
    for (let start = 0; start < pieces.length; start++) {
      let text = "";
      for (let end = start; end < pieces.length && pieces[end][1] !== undefined && typed.startsWith(text); end++) {
        text += pieces[end][1].toLowerCase();
        if (text === typed) return [...new Set(pieces.slice(start, end + 1).map(piece => piece[3]))];
        text += pieces[end][2].toLowerCase();
      }
    }
  }
  return [];
}

if (data.query.length) markText(byId("query"), data.query);
drawBars(byId("bars"), largest(data.values.map((value, term) => [term, value, data.margins[term]])));
byId("documents").append(...data.documents.map(documentItem));
byId("known").append(...data.words.map(word => new Option(word)));
for (const menu of [byId("first"), byId("second")].filter(Boolean)) {
  menu.append(...contenders.map(place => new Option(`${data.documents[place].rank}. ${shortened(data.documents[place].id, LONGEST_ID)}`, place)));
  menu.addEventListener("change", () => changeState({pair: [Number(byId("first").value), Number(byId("second").value)]}));
}
byId("find").addEventListener("input", event => {
  const typed = event.target.value.trim().toLowerCase();
  changeState({terms: typed ? termsOfTyped(typed) : []});
  if (typed && !state.terms.length) byId("status").append("“", element("bdi", "", event.target.value.trim()), "” is not on this page.");
});
document.addEventListener("click", event => {
  const term = event.target.closest("[data-term]")?.dataset.term;
  if (term !== undefined) changeState({terms: state.terms.includes(Number(term)) ? [] : [Number(term)]});
});
document.addEventListener("keydown", event => event.key === "Escape" && changeState({terms: []}));

let state;
function restore() {
  state = readState();
  draw();
}
window.addEventListener("hashchange", restore);
window.addEventListener("pageshow", restore);
restore();
