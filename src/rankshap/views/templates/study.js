const {header, tasks} = JSON.parse(document.getElementById("data").textContent);
const byId = id => document.getElementById(id);
const answersKey = `rankshap-study-${header.study}-${header.participant}`;
const draftKey = () => `${answersKey}-draft-${shown}`;  // one for each set, so that an older tab cannot replace it
const choices = () => [...byId("passages").querySelectorAll("select")];
let answers = [];
let shown = null;

// A browser may refuse storage to a local file. The study then goes on, and says that it cannot resume.
function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    byId("unstored").hidden = false;
  }
}

const stored = key => withStorage(storage => JSON.parse(storage.getItem(key)));
const store = (key, value) => withStorage(storage => storage.setItem(key, JSON.stringify(value)));

// Another tab may have gone further.
function catchUp() {
  const others = stored(answersKey) ?? [];
  if (others.length > answers.length) answers = others;
}

function formAnswer() {
  return {task: shown + 1, ranks: choices().map(choice => Number(choice.value)), guess: byId("guess").value};
}

function isComplete({ranks, guess}) {
  return !ranks.includes(0) && new Set(ranks).size === ranks.length && guess !== "";
}

function passageItem(text, place, all) {
  const choice = element("select");
  choice.required = true;
  choice.append(new Option("", ""), ...all.map((_, at) => new Option(at + 1 + (at ? "" : " (top)"), at + 1)));
  const passage = element("p", "text", text);
  passage.dir = "auto";
  passage.id = `passage-${place}`;
  choice.setAttribute("aria-describedby", passage.id);
  const label = element("label", "", "Position ");
  label.append(choice);
  const item = element("li");
  item.append(label, passage);
  return item;
}

function showTask() {
  shown = answers.length;
  const task = tasks[shown];
  byId("task").hidden = !task;
  byId("done").hidden = Boolean(task);
  for (const id of ["problem", "clash", "saved"]) byId(id).textContent = "";
  if (!task) return byId("done").focus();
  byId("progress").textContent = `Set ${shown + 1} of ${tasks.length}`;
  byId("next").textContent = shown + 1 < tasks.length ? "Next" : "Finish";
  drawBars(byId("bars"), task.bars);
  byId("passages").replaceChildren(...task.passages.map(passageItem));
  const draft = stored(draftKey()) ?? {ranks: [], guess: ""};
  choices().forEach((choice, place) => choice.value = draft.ranks[place] || "");
  byId("guess").value = draft.guess;
  if (shown) byId("progress").focus();
}

// A set that another tab has answered in the meantime keeps that answer.
function acceptAnswer() {
  catchUp();
  const wasAnswered = answers.length > shown;
  if (!wasAnswered) answers.push(formAnswer());
  store(answersKey, answers);
  showTask();
  if (!wasAnswered) return;
  byId("problem").textContent = "You had already answered that set in another tab. That answer is kept.";
  byId("problem").scrollIntoView();
}

byId("task").addEventListener("input", () => store(draftKey(), formAnswer()));
byId("task").addEventListener("change", () => store(draftKey(), formAnswer()));

byId("task").addEventListener("submit", event => {
  event.preventDefault();
  const twice = formAnswer().ranks.find((rank, place, ranks) => ranks.indexOf(rank) < place);
  if (twice) byId("clash").textContent = `Two passages have position ${twice}. Give each a different one.`;
  else acceptAnswer();
});

byId("save").addEventListener("click", () => {
  if (tasks[shown] && isComplete(formAnswer())) acceptAnswer();
  catchUp();
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify({...header, answers})], {type: "application/json"}));
  link.download = `response-${header.study}-${header.participant}.json`;
  link.click();
  byId("saved").textContent = `Saved ${answers.length} of ${tasks.length} sets.`;
});

catchUp();
store(answersKey, answers);
showTask();
