// `list` is the server's answer for the address, or nothing while that is being ranked.
// `ranking` and `explaining` are the controllers of the work in hand.
let list;
let loadedSearch;
let ranking;
let explaining;
let hasBegun = false;

const isBusy = () => Boolean(ranking || explaining);

function readQuestion() {
  const listing = Object.fromEntries(addressEntries().filter(([key]) => ["id", "search", "pasted"].includes(key)));
  return {listing, changes: readChanges().map(({label, ...change}) => change), include: wantedDocuments()};
}

function showProblem(text) {
  byId("problem").hidden = !text;
  byId("problem-text").textContent = text;
}

// Work that was left behind says nothing more. Any other failure shows as a message.
async function attempt(controller, work, onFailure) {
  try {
    await work(controller.signal);
  } catch (error) {
    if (controller.signal.aborted) return;
    showProblem(error.message);
    onFailure?.();
  }
}

function stopAll() {
  for (const controller of [ranking, explaining, comparing]) controller?.abort();
  ranking = explaining = comparing = undefined;
  clearSwaps();
}

function load() {
  stopAll();
  list = undefined;
  loadedSearch = location.search;
  ranking = new AbortController();
  showProblem("");
  drawChanges();
  drawActivity();
  const question = readQuestion();
  attempt(ranking, async signal => {
    if (question.changes.some(change => change.isDamaged)) throw new Error("An edit in this address is damaged. Undo it, or copy the whole link.");
    for await (const part of ask("rank", question, signal)) {
      if (part.isPartial) workbench.show(part.payload);
      else begin(question, part);
    }
  }, () => {
    ranking = undefined;
    workbench.show(null);
    drawActivity();
  });
}

function begin(question, {payload, finished, fields, ...rest}) {
  const ranked = payload.views.find(view => view.documents);
  list = {...rest, question, payload, ranked, fields: new Map(fields), finished: new Set(), pairs: [], failedPairs: new Set()};
  ranking = undefined;
  for (const view of finished) {
    take(view);
    list.finished.add(view.name);
  }
  const [now, before] = payload.figures;
  if (before) byId("outcome").textContent = `${now[0]} ${before[1]} → ${now[1]}`;
  show();  // and only then does the explanation start, which would take the cores from the browser
  drawOthers();
  if (!hasBegun) document.querySelector(".pointed")?.scrollIntoView({block: "center"});  // a finding's example
  hasBegun = true;
}

function take(view) {
  const {payload} = list;
  view.pairs.push(...list.pairs.filter(([name]) => name === view.name).map(([, pair]) => pair));
  payload.views = payload.views.map(each => each.name === view.name ? view : each);
  if (view.name === list.opensOn) payload.opensOn = view.name;
}

const show = () => workbench.show(list.payload);

function wantedView() {
  const name = address.read().get("view");
  return list.payload.views.some(view => view.name === name) ? name : list.opensOn;
}

// Choosing a view starts its explanation and ends that of the view before. A paid ranker waits for the button.
function followView() {
  if (list.followed === wantedView()) return;
  list.followed = wantedView();
  explaining?.abort();
  explaining = undefined;
  if (!IS_PAID) explain();
}

function explain() {
  const view = wantedView();
  if (list.finished.has(view)) return;
  explaining = new AbortController();
  byId("scored").value = 0;
  attempt(explaining, async signal => {
    for await (const part of ask("explain", {...list.question, view}, signal, showProgress)) {
      take(part.view);
      show();
    }
    list.finished.add(view);
    explaining = undefined;
    drawActivity();
    drawPairControls();
  }, () => {
    explaining = undefined;
    show();
  });
}

function showProgress(share) {
  Object.assign(byId("scored"), {value: Math.max(share, byId("scored").value), hidden: false});
}

function activity() {
  if (ranking) return readChanges().length ? "Ranking again…" : "Ranking…";
  if (!list) return "";
  const name = wantedView();
  const isExplained = list.payload.views.find(view => view.name === name).isExplained;
  const by = list.payload.views.length > 1 ? ` by ${name.replace(":", " of ")}` : "";
  if (list.finished.has(name)) return isExplained ? `Explained${by}.` : "There is no word left to explain.";
  if (explaining) return isExplained ? "An early estimate, still sharpening…" : `Explaining${by}…`;
  if (isExplained) return "Stopped at an early estimate.";
  return list.costs?.[name] ? `Explaining${by} takes ${list.costs[name]}.` : `Not explained${by} yet.`;
}

function drawActivity() {
  const text = activity();
  const hadFocus = [byId("stop"), byId("explain")].includes(document.activeElement);
  if (byId("activity").textContent !== text) byId("activity").textContent = text;  // or a screen reader would say it again
  byId("activity").classList.toggle("busy", isBusy());
  byId("shown").setAttribute("aria-busy", Boolean(ranking));
  byId("shown").classList.toggle("waiting", isBusy() && !workbench.view?.isExplained);
  byId("stop").hidden = !explaining;
  byId("scored").hidden = !explaining || !byId("scored").value;
  byId("explain").hidden = !list || isBusy() || list.finished.has(wantedView());
  byId("save").disabled = !list;
  byId("bench-row").hidden = !text;
  byId("order-wait").textContent = workbench.view?.isExplained ? "" : isBusy() ? "The first estimate is on its way." : text;
  if (hadFocus) ["stop", "explain", "save"].map(byId).find(button => !button.hidden).focus({preventScroll: true});
}

// From a signal the page offers that signal's words itself. From a field, and a signal that is one, this goes on.
function finerView() {
  const names = workbench.payload.views.map(view => view.name);
  const {unit} = workbench.view;
  if (unit === "signal" && byId("its-words").hidden) return names.find(name => name === "fields");
  return unit === "field" ? "words" : undefined;
}

document.addEventListener("workbench:drawn", () => list && drawFullMenus());
document.addEventListener("workbench:state", () => {
  const isDeeper = list && needsDeeper();
  if (isDeeper) load();
  else if (list) followView();
  if (isDeeper || !list) ["first", "second"].forEach(side => address.read().has(side) && (byId(side).value = address.read().get(side)));
  drawActivity();
  drawEditButtons();
  drawPairControls();
  byId("finer").hidden = !finerView();
  byId("finer").textContent = `See the ${finerView()}`;
});
byId("finer").addEventListener("click", () => {
  workbench.change({view: finerView()});
  byId("views").querySelector("[aria-pressed=true]").focus();
});
byId("explain").addEventListener("click", () => {
  showProblem("");
  explain();
  show();
});
byId("stop").addEventListener("click", () => {
  explaining.abort();
  explaining = undefined;
  show();
});
byId("retry").addEventListener("click", load);
window.addEventListener("popstate", () => location.search !== loadedSearch && load());
window.addEventListener("pagehide", stopAll);
window.addEventListener("pageshow", event => event.persisted && load());
if (byId("typed")) byId("typed").value = new URLSearchParams(location.search).get("search") ?? "";
workbench.isLive = true;
load();
