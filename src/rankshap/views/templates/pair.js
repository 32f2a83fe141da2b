const LONGEST_ID = 24;

const canCompare = () => view.documents.length > 1 && (api.isLive || view.hasLifts || view.pairs.length > 0 || payload.costly.length > 0);
const costlyPairs = () => payload.costly.filter(({lower, upper}) => view.documentOf.has(lower) && view.documentOf.has(upper));

// The costliest pair that does not tie, or else the best document and the first that does not tie with it.
function openingPair() {
  const differs = ({upper, lower}) => view.documentOf.get(upper).score !== view.documentOf.get(lower).score;
  const costliest = costlyPairs().find(differs) ?? (view.hasLifts ? undefined : costlyPairs()[0]);
  const [best, next] = view.documents;
  if (costliest) return [costliest.upper, costliest.lower];
  return next ? [best.id, (view.documents.find(doc => doc.score !== best.score) ?? next).id] : [];
}

// Short, but never alike: ids that differ only in the middle lose the start that they share, or else stay whole.
function menuNames(ids) {
  let shared = 0;
  while (ids.length && ids.every(id => shared < id.length - 1 && id[shared] === ids[0][shared])) shared++;
  const short = texts => texts.map(text => shortened(text, LONGEST_ID));
  return [short(ids), short(ids.map(id => `…${id.slice(shared)}`))].find(names => new Set(names).size === ids.length) ?? ids;
}

function drawMenus() {
  const ids = [...view.documentOf.keys()];
  const names = menuNames(ids).map((name, place) => `${view.documents[place].rank}. ${name}`);
  const key = JSON.stringify([names, ids]);
  for (const menu of [byId("first"), byId("second")]) {
    if (menu.shows === key) continue;  // an open menu would close
    menu.shows = key;
    menu.replaceChildren(...view.documents.map((doc, place) => new Option(names[place], doc.id)));
  }
  const note = payload.grades ? "The costliest pairs, with what a swap would gain:" : "The pairs that were explained:";
  byId("costly-note").textContent = costlyPairs().length ? note : "";
  byId("costly").replaceChildren(...costlyPairs().map(({lower, upper, cost}) => {
    const [over, under] = [upper, lower].map(id => view.documentOf.get(id).rank);
    const button = element("button", "", `${over} ↔ ${under}`);
    if (cost !== null) button.append(element("span", "soft", ` ${signed(cost)}`));
    Object.assign(button.dataset, {upper, lower});
    return button;
  }));
}

function whichIsAbove(one, other) {
  if (one.score === other.score) return "These two documents tie.";
  const grades = new Map(payload.grades ?? []);
  const isAbove = view.documents.indexOf(one) < view.documents.indexOf(other);
  const better = Math.sign(grades.get(one.id) - grades.get(other.id));
  const verdict = better === (isAbove ? -1 : 1) ? `, though it is judged ${isAbove ? "less" : "more"} relevant` : "";
  return `Document ${one.rank} is ${isAbove ? "above" : "below"} document ${other.rank}${verdict}.`;
}

// What the page can say of two documents: its `cells`, what their bars mean, and a note on where they come from.
function pairAnswer(one, other) {
  const alike = one.score === other.score ? "Nothing tells them apart." : `No ${view.unit} changes their order, so it rests on something else.`;
  const stored = view.storedPair(one.id, other.id);
  if (stored) {
    const bars = `Blue ${view.unit}s (+) put document ${one.rank} above document ${other.rank}, and orange ones (−) below it.`;
    return {cells: stored, meaning: stored.length ? bars : alike};
  }
  if (!announce("pair", {view: view.name, first: one.id, second: other.id})) return {cells: [], note: "Asking the ranker…"};
  if (!view.hasLifts) return {cells: [], note: "This page holds no explanation of this pair. The command rankshap serve explains any."};
  const cells = view.gap(one.id, other.id).filter(([, value]) => value);
  const leftOut = Math.max(one.largestLeftOut, other.largestLeftOut);
  const bars = `Blue ${view.unit}s (+) move document ${one.rank} up the list more than document ${other.rank}, and orange ones (−) less.`;
  const note = `This pair was not explained on its own. Each bar is what the ${view.unit} does for the first document's position, `
    + "less what it does for the second's. A move near the top of the list counts for more, and there is no margin of error."
    + (leftOut ? ` To keep the page small, effects of up to ${leftOut} are left out.` : "");
  return {cells, meaning: cells.length ? bars : alike, note};
}

// Words have the colours of their bars. A long text scrolls, which the keyboard must be able to do too.
function pairSides(pair, cells) {
  const strongest = cells.reduce((most, [, value]) => Math.max(most, Math.abs(value)), 0);
  const colours = {values: new Map(cells), strongest, meanings: pair.map(doc => `for document ${doc.rank}`)};
  return pair.map(doc => {
    const side = element("div", "side");
    Object.assign(side, {tabIndex: 0, role: "group", ariaLabel: `Document ${doc.rank}`});
    side.dataset.doc = doc.id;
    side.append(documentHead(doc), ...documentBody(doc, colours));
    return side;
  });
}

function drawPair() {
  const [one, other] = state.pair.map(id => view.documentOf.get(id));
  byId("first").value = one.id;
  byId("second").value = other.id;
  for (const button of byId("costly").children) {
    button.setAttribute("aria-pressed", [button.dataset.upper, button.dataset.lower].every(id => state.pair.includes(id)));
  }
  const {cells, meaning = "", note = ""} = one === other ? {cells: []} : pairAnswer(one, other);
  const title = one === other ? "Choose two different documents." : whichIsAbove(one, other);
  if (byId("pairwise-title").textContent !== `${title} ${meaning}`) {  // or a screen reader would say it again
    byId("pairwise-title").replaceChildren(element("b", "", title), " ", element("span", "soft", meaning));
  }
  byId("pairwise-note").textContent = note;
  drawBars(byId("pairwise"), view.bars(cells));
  byId("two").replaceChildren(...pairSides([one, other], cells));
}

// With judgments the pair is the first question, and without them the whole order is.
function placePair() {
  const leads = payload.grades !== null || payload.costly.length > 0;
  const home = byId(leads ? "pair-first" : "charts");
  byId("pair").hidden = !canCompare();
  if (byId("pair").parentElement !== home) home.append(byId("pair"));
  if (leads) byId("pair-texts").open = true;
}
