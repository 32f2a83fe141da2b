// Any two candidates: the menus, the list of those that are not shown, their own explanation, and what would swap them.
const LEVERS = {query: "In the query", lower: "In the lower document", upper: "In the upper document"};
const LONGEST_ID = 24;
let comparing, swapping;

const rankedDocuments = () => list.ranked.documents;
const isOneSignal = () => workbench.view.name.includes(":");  // which has ranks of its own
const pairKey = (view, pair) => JSON.stringify([view, ...[...pair].sort()]);

// The address may name candidates that lie too deep to be shown yet.
function wantedDocuments() {
  const selection = address.read();
  return ["first", "second", "doc"].flatMap(key => selection.getAll(key).slice(0, 1));
}

const needsDeeper = () => wantedDocuments().some(id => list.others.some(other => other.id === id));

function drawFullMenus() {
  const all = [...workbench.view.documents, ...isOneSignal() ? [] : list.others].sort((a, b) => a.rank - b.rank);
  ["first", "second"].forEach((side, at) => {
    const menu = byId(side);
    if (menu.length === all.length && all.every((doc, place) => menu[place].value === doc.id && menu[place].text.startsWith(`${doc.rank}.`))) return;
    menu.replaceChildren(...all.map(doc => new Option(`${doc.rank}. ${shortened(doc.id, LONGEST_ID)}`, doc.id)));
    menu.value = workbench.state.pair[at];
  });
}

function otherItem({id, rank, before, score, grade, start}) {
  const item = element("li");
  const head = element("div", "soft head");
  const text = element("p", "soft", start);
  const compare = element("button", "quiet compare", "Compare with 1");
  head.append(element("span", "rank", `${rank}.`));
  if (workbench.payload.grades) head.append(gradeBadge(grade, workbench.payload.topGrade));
  if (before !== rank) head.append(element("span", "moved", `${before > rank ? "▲ up" : "▼ down"} from ${before}`));
  compare.dataset.compare = id;
  compare.setAttribute("aria-label", `Compare with 1: document ${rank}`);
  head.append(isolated(id), ` · score ${score}`, compare);
  text.dir = "auto";
  item.append(head, text);
  return item;
}

function drawOthers() {
  const others = list?.others ?? [];
  const left = others.filter(other => other.hasLeft);
  byId("others").hidden = !others.length;
  byId("others-heading").textContent = others.length > 1 ? `The other ${others.length} candidates` : "One more candidate";
  byId("other-documents").replaceChildren(...byId("others").open ? others.map(otherItem) : []);
  byId("left").replaceChildren(...left.flatMap(({id, before, rank}, at) => [
    at ? ", " : `Fell out of the top ${SIZE}: `, isolated(shortened(id, LONGEST_ID)), ` (${before} → ${rank})`, at === left.length - 1 ? "." : "",
  ]));
}

// An explanation holds the pairs among its best documents. Any other pair is explained alone.
function answerPair(event) {
  const {view, first, second} = event.detail;
  const key = pairKey(view, [first, second]);
  if (!list || !workbench.view.isExplained) return;
  if (list.failedPairs.has(key)) return;
  event.preventDefault();
  if (comparing?.key === key) return;
  comparing?.abort();
  const asked = list;
  comparing = Object.assign(new AbortController(), {key});
  attempt(comparing, async signal => {
    const [{pair}] = await answered("compare", {...asked.question, view, first, second}, signal);
    asked.pairs.push([view, pair]);
    workbench.addPair(pair, view);
  }, () => {
    asked.failedPairs.add(key);
    show();
  });
}

function swapItem(lever, [swap]) {
  const item = element("li");
  const text = element("span");
  text.append(element("span", "soft", `${LEVERS[lever]}: `), swap ? isolated(swap.steps.join(", ")) : "none found.");
  item.append(text);
  if (swap) {
    const button = element("button", "button", "Try it");
    button.setAttribute("aria-label", `Try it: ${swap.text}`);
    button.addEventListener("click", () => {
      addChange(["edit", JSON.stringify({...swap.change, label: swap.text})]);
      byId("undo").focus({preventScroll: true});
    });
    item.append(button);
  }
  return item;
}

function findSwaps() {
  clearSwaps();
  const [upper, lower] = rankedDocuments().filter(doc => workbench.state.pair.includes(doc.id));
  const waiting = element("li", "soft busy", "Trying edits on the real ranker…");
  const areRanksClear = upper.rank !== lower.rank && !isOneSignal();
  const name = doc => areRanksClear ? `document ${doc.rank}` : shortened(doc.id, LONGEST_ID);
  byId("swaps").append(element("li", "", `Edits that lift ${name(lower)} above ${name(upper)}:`), waiting);
  const search = Object.assign(new AbortController(), {key: pairKey("", workbench.state.pair), found: []});
  swapping = search;
  attempt(search, async signal => {
    for await (const {lever, swaps} of ask("swap", {...list.question, first: upper.id, second: lower.id}, signal)) {
      search.found.push(...swaps.map(({text}) => `To lift ${lower.id} above ${upper.id}: ${text}.`));
      waiting.before(swapItem(lever, swaps));
    }
    waiting.remove();
  }, () => waiting.remove());
}

function clearSwaps() {
  swapping?.abort();
  swapping = undefined;
  byId("swaps").replaceChildren();
}

function drawPairControls() {
  const {pair} = workbench.state;
  if (swapping && swapping.key !== pairKey("", pair)) clearSwaps();
  byId("swap").disabled = !list || pair[0] === pair[1] || !pair.every(id => list.fields.has(id));
  if (!workbench.view.isExplained && pair.length) byId("pairwise-note").textContent = isBusy() ? "Asking the ranker…" : byId("activity").textContent;
}

byId("documents").after(byId("others"));
byId("pairwise-title").before(byId("swapping"));
byId("others").addEventListener("toggle", drawOthers);
byId("swap").addEventListener("click", findSwaps);
document.addEventListener("workbench:pair", answerPair);
