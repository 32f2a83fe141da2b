const LONGEST_WORD = 80;
const DESCRIBED_WORDS = 3;
let payload;
let view;
let state;
let drawnPair;
let missed = "";

// Returns false if a listener called preventDefault(), by which it promises to answer.
function announce(name, detail) {
  return document.dispatchEvent(new CustomEvent(`workbench:${name}`, {detail, cancelable: true}));
}

function viewLabel(name) {
  const [unit, ...signal] = name.split(":");
  return unit[0].toUpperCase() + unit.slice(1) + (signal.length ? ` of ${signal.join(":")}` : "");
}

// A view that is only offered is asked for, and meanwhile the page stays on one that it has.
function chosenView() {
  const named = name => payload.views.find(each => each.name === name);
  const wanted = named(address.read().get("view"));
  if (wanted && !wanted.documents) announce("view", {view: wanted.name});
  return wanted?.documents ? wanted : named(payload.opensOn);
}

function readState() {
  const saved = address.read();
  const pair = [saved.get("first"), saved.get("second")];
  const terms = saved.getAll("word").map(word => view.termOfWord(word)).filter(term => term !== undefined);
  return {view: view.name, terms, pair: pair.every(id => view.documentOf.has(id)) ? pair : openingPair()};
}

function change({view: name, terms, pair}, how) {
  const changes = {};
  if (name !== undefined) Object.assign(changes, {view: name, word: []});
  if (terms) changes.word = terms.map(term => view.words[term]);
  if (pair) [changes.first, changes.second] = pair;
  address.write(changes, how);
  draw();
}

function drawLead() {
  const lead = byId("lead");
  const {unit} = view;
  lead.replaceChildren();
  if (!view.isExplained) return;
  const supporting = view.leading.map(term => view.words[term]);
  lead.append(`This page shows which ${unit}s made the ranker put these ${view.documents.length} documents in this order. `);
  supporting.forEach((word, place) => {
    const opening = view.isAgainstJudgments ? "Its agreement with the judgments rests most on " : "The order rests most on ";
    const name = element("b");
    const isLast = place === supporting.length - 1;
    name.append(isolated(shortened(word, LONGEST_WORD)));
    const joiner = isLast ? " and " : ", ";
    lead.append(place === 0 ? opening : joiner, name, isLast ? "." : "");
  });
}

function drawHeader() {
  document.title = `Why this order? ${shortened(payload.query, LONGEST_WORD)}`;
  byId("for").hidden = !view.query.length;
  byId("query").replaceChildren();
  markText(byId("query"), view.query);
  byId("figures").replaceChildren(...payload.figures.map(figure => valueEntry(...figure)));
  drawLead();
  byId("which").textContent = view.which;
  byId("notes").textContent = view.notes.join(" ");
  byId("views").hidden = payload.views.length < 2;
  byId("views").replaceChildren(...payload.views.map(({name}) => {
    const button = element("button", "", viewLabel(name));
    button.dataset.view = name;
    button.setAttribute("aria-pressed", name === view.name);
    return button;
  }));
  byId("find-label").textContent = `Find a ${view.unit}`;
  byId("known").replaceChildren(...view.words.map(word => new Option(word)));
}

function drawOrder() {
  const {unit} = view;
  const whiskers = view.margins.some(Boolean) ? " Whiskers show the margin of error (95%)." : "";
  byId("order").hidden = !view.isExplained && !api.isLive;
  byId("order-heading").textContent = view.isAgainstJudgments ? "What helps and harms the order" : "What holds the order up";
  const meaning = view.isAgainstJudgments
    ? `A bar to the right (+) brings the order closer to the judgments, and a bar to the left (−) takes it further away.`
    : `A bar to the right (+) supports this order: without that ${unit}, the list would look less like it does. A bar to the left (−) works against it.`;
  byId("order-note").textContent = view.isExplained ? `${meaning}${whiskers} Select a ${unit} to see it everywhere.` : "";
  drawBars(byId("bars"), view.bars(view.values.map((value, term) => [term, value, view.margins[term]])));
  byId("columns").classList.toggle("one", [...byId("charts").children].every(section => section.hidden));
}

function drawMethod() {
  const line = element("p");
  if (view.method) line.append(`Method: ${view.method}. `);
  if (view.measure) line.append(`It removes ${view.unit}s in many combinations, and values each order that results by ${view.measure}. `);
  if (view.ranker) line.append("Ranker: ", isolated(view.ranker), view.calls ? `, called on ${view.calls.toLocaleString("en")} pairs. ` : ". ");
  if (view.seed !== null) line.append(`Seed ${view.seed}.`);
  byId("method").replaceChildren(line);
}

function describeTerm(term) {
  const places = view.documentsWith(term).map(doc => {
    const lift = view.liftsOf.get(doc.id).get(term);
    return doc.rank + (lift ? ` (${signed(lift)})` : "");
  });
  const value = view.isExplained ? `: ${signed(view.values[term], 4)} for the whole order` : "";
  const where = places.length ? ` In document${places.length > 1 ? "s" : ""} ${places.join(", ")}.` : "";
  return ["“", isolated(shortened(view.words[term], LONGEST_WORD)), `”${value}.${where} `];
}

function describeChosen() {
  if (state.terms.length <= DESCRIBED_WORDS) return state.terms.flatMap(describeTerm);
  return ["Marked: ", ...state.terms.flatMap((term, place) => [place ? ", " : "", isolated(shortened(view.words[term], LONGEST_WORD))])];
}

function wordsOfChosenSignal() {
  const name = view.unit === "signal" && state.terms.length === 1 && `words:${view.terms[state.terms[0]]}`;
  return payload.views.find(each => each.name === name)?.name;
}

function drawChosen() {
  for (const mark of document.querySelectorAll("[data-term]")) {
    const isChosen = state.terms.includes(Number(mark.dataset.term));
    mark.classList.toggle("chosen", isChosen);
    if (mark.tagName === "BUTTON") mark.setAttribute("aria-pressed", isChosen);
  }
  const isMissed = missed !== "" && !state.terms.length;
  byId("selection").hidden = !state.terms.length && !isMissed;
  byId("selection-actions").hidden = isMissed;
  byId("status").replaceChildren(...(isMissed ? ["“", isolated(missed), "” is not on this page."] : describeChosen()));
  byId("its-words").hidden = !wordsOfChosenSignal();
}

// Drawing replaces the buttons, so this finds the one that takes the place of the focused one.
function focusKeeper() {
  const focused = document.activeElement;
  const region = focused?.parentElement?.closest("[id]");
  const key = button => {
    const {term, ...rest} = button.dataset;
    return JSON.stringify([button.closest("[data-doc]")?.dataset.doc, view?.terms[term], rest, button.className.split(" ")[0]]);
  };
  const wanted = region && key(focused);
  return () => {
    if (!wanted || focused.isConnected) return;
    [...region.querySelectorAll("button")].find(button => key(button) === wanted)?.focus({preventScroll: true});
  };
}

function draw({isNew = false} = {}) {
  byId("shown").hidden = !payload;
  if (!payload) {
    byId("selection").hidden = true;
    byId("method").replaceChildren();
    return;
  }
  const restoreFocus = focusKeeper();
  const data = chosenView();
  const isRedrawn = isNew || data.name !== view.name;
  if (isRedrawn) {
    view = new View(data);
    drawHeader();
    placePair();
    drawMenus();
    drawOrder();
    drawLegend();
    drawDocuments();
    drawMethod();
    drawnPair = undefined;
  }
  state = readState();
  if (canCompare() && drawnPair !== JSON.stringify(state.pair)) {
    drawnPair = JSON.stringify(state.pair);
    drawPair();
  }
  drawChosen();
  for (const item of byId("documents").children) item.classList.toggle("pointed", item.dataset.doc === address.read().get("doc"));
  if (isRedrawn) announce("drawn", {});
  announce("state", state);
  restoreFocus();
}

// Against the best document, or for that one the next.
function compareWith(id) {
  const [best, next] = view.documents;
  change({pair: [best.id, id === best.id ? next.id : id]});
  byId("first").focus({preventScroll: true});
  byId("pair").scrollIntoView({block: "nearest"});
}

function clearSearch() {
  missed = "";
  byId("find").value = "";
}

function select(terms) {
  clearSearch();
  change({terms});
}

for (const menu of [byId("first"), byId("second")]) {
  menu.addEventListener("change", () => change({pair: [byId("first").value, byId("second").value]}));
}
byId("find").addEventListener("input", event => {
  const typed = event.target.value.trim();
  const terms = typed ? view.termsOfTyped(typed) : [];
  missed = terms.length ? "" : typed;
  change({terms}, {replace: true});
});
byId("clear").addEventListener("click", () => select([]));
byId("its-words").addEventListener("click", () => {
  change({view: wordsOfChosenSignal()});
  byId("views").querySelector("[aria-pressed=true]").focus();
});
byId("shown").addEventListener("click", event => {
  const {term, view: name, upper, lower, compare} = event.target.closest("[data-term], [data-view], [data-upper], [data-compare]")?.dataset ?? {};
  if (term !== undefined) select(state.terms.includes(Number(term)) ? [] : [Number(term)]);
  else if (name !== undefined) change({view: name});
  else if (upper !== undefined) change({pair: [upper, lower]});
  else if (compare !== undefined) compareWith(compare);
});
document.addEventListener("keydown", event => event.key === "Escape" && payload && select([]));
address.watch(() => {
  clearSearch();
  drawnPair = undefined;
  draw();
});

// For a live page. On `document` it hears "workbench:drawn" after the list was drawn anew and "workbench:state" after
// every change. "workbench:pair" and "workbench:view" ask for what the payload lacks.
const api = {
  isLive: false,  // whether any pair can be asked for, and an explanation is on its way
  get payload() { return payload; },
  get view() { return view; },
  get state() { return state; },
  change,
  // Draws another payload, or nothing. The address and the focus stay.
  show(next) {
    payload = next;
    draw({isNew: true});
  },
  addPair(pair, name = view.name) {
    payload.views.find(each => each.name === name).pairs.push(pair);
    drawnPair = undefined;
    draw();
  },
};
api.show(JSON.parse(byId("data").textContent));
document.querySelector(".pointed")?.scrollIntoView({block: "center"});  // a finding's example
return api;
