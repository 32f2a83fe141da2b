const LONGEST_ID = 24;

const canCompare = () => view.documents.length > 1 && (api.isLive || view.hasLifts || view.pairs.length > 0 || payload.costly.length > 0);
const costlyPairs = () => payload.costly.filter(({lower, upper}) => view.documentOf.has(lower) && view.documentOf.has(upper));

// The costliest pair, or else the best document and the first that does not tie with it.
function openingPair() {
  const [costliest] = costlyPairs(), [best, next] = view.documents;
  if (costliest) return [costliest.upper, costliest.lower];
  return next ? [best.id, (view.documents.find(doc => doc.score !== best.score) ?? next).id] : [];
}

function drawMenus() {
  const names = view.documents.map(doc => `${doc.rank}. ${shortened(doc.id, LONGEST_ID)}`), key = JSON.stringify([names, [...view.documentOf.keys()]]);
  for (const menu of [byId("first"), byId("second")]) {
    if (menu.shows === key) continue;  // an open menu would close
    menu.shows = key;
    menu.replaceChildren(...view.documents.map((doc, place) => new Option(names[place], doc.id)));
  }
  byId("costly").replaceChildren(...costlyPairs().map(({lower, upper, cost}) => {
    const [over, under] = [upper, lower].map(id => view.documentOf.get(id).rank);
    const button = element("button", "", `${over} and ${under}`);
    button.append(element("span", "soft", ` costs ${cost.toFixed(3)}`));
    Object.assign(button.dataset, {upper, lower});
    return button;
  }));
}

function standing(one, other) {
  if (one.score === other.score) return "These two documents tie.";
  const grades = new Map(payload.grades ?? []), isAbove = view.documents.indexOf(one) < view.documents.indexOf(other);
  const better = Math.sign(grades.get(one.id) - grades.get(other.id));
  const verdict = better === (isAbove ? -1 : 1) ? `, though it is judged ${isAbove ? "less" : "more"} relevant` : "";
  return `Document ${one.rank} is ${isAbove ? "above" : "below"} document ${other.rank}${verdict}.`;
}

// What the page can say of two documents: its `cells`, what their bars mean, and a note on where they come from.
function pairAnswer(one, other) {
  const stored = view.storedPair(one.id, other.id);
  if (stored) {
    const bars = `Bars to the right put document ${one.rank} above document ${other.rank}, and bars to the left below it.`;
    return {cells: stored, meaning: stored.length ? bars : "Nothing tells them apart."};
  }
  if (!announce("pair", {view: view.name, first: one.id, second: other.id})) return {cells: [], note: "Asking the ranker…"};
  if (!view.hasLifts) return {cells: [], note: "This page holds no explanation of this pair. The command rankshap serve explains any."};
  const cells = view.gap(one.id, other.id).filter(([, value]) => value), leftOut = Math.max(one.largestLeftOut, other.largestLeftOut);
  const bars = `Bars to the right move document ${one.rank} up the list more than document ${other.rank}, and bars to the left less.`;
  const note = `This pair was not explained on its own. Each bar is what the ${view.unit} does for the first document's position, `
    + "less what it does for the second's. A move near the top of the list counts for more, and there is no margin of error."
    + (leftOut ? ` To keep the page small, effects of up to ${leftOut.toPrecision(1)} are left out.` : "");
  return {cells, meaning: cells.length ? bars : "Nothing tells them apart.", note};
}

function pairSide(doc, cells, sign) {
  const side = element("div", "side"), strongest = Math.max(0, ...cells.map(([, value]) => Math.abs(value)));
  side.dataset.doc = doc.id;
  side.append(documentHead(doc), ...documentBody(doc, new Map(cells.map(([term, value]) => [term, sign * value])), strongest));
  return side;
}

function drawPair() {
  const [one, other] = state.pair.map(id => view.documentOf.get(id));
  byId("first").value = one.id;
  byId("second").value = other.id;
  for (const button of byId("costly").children) {
    button.setAttribute("aria-pressed", [button.dataset.upper, button.dataset.lower].every(id => state.pair.includes(id)));
  }
  const {cells, meaning = "", note = ""} = one === other ? {cells: []} : pairAnswer(one, other);
  const title = one === other ? "Choose two different documents." : standing(one, other);
  if (byId("duel-title").textContent !== `${title} ${meaning}`) {  // or a screen reader would say it again
    byId("duel-title").replaceChildren(element("b", "", title), " ", element("span", "soft", meaning));
  }
  byId("duel-note").textContent = note;
  drawBars(byId("duel"), view.bars(cells));
  byId("two").replaceChildren(pairSide(one, cells, 1), pairSide(other, cells, -1));
}

// With judgments the pair is the first question, and without them the whole order is.
function placePair() {
  const leads = payload.grades !== null, home = byId(leads ? "pair-first" : "charts");
  byId("pair").hidden = !canCompare();
  if (byId("pair").parentElement !== home) home.append(byId("pair"));
  if (leads) byId("pair-texts").open = true;
}
