const {header, tasks} = JSON.parse(document.getElementById("data").textContent);
const byId = id => document.getElementById(id);
const answersKey = `rankshap-study-${header.study}-${header.participant}`, draftKey = `${answersKey}-draft`;
const choices = () => [...byId("passages").querySelectorAll("select")];
let answers = [], shown = null;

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

function passageItem(text, _, all) {
  const item = element("li"), label = element("label", "", "Position "), choice = element("select");
  choice.required = true;
  choice.append(new Option("", ""), ...all.map((_, place) => new Option(place + 1 + (place ? "" : " (top)"), place + 1)));
  label.append(choice);
  item.append(label, element("p", "text", text));
  return item;
}

function showTask() {
  shown = answers.length;
  const task = tasks[shown], draft = stored(draftKey);
  byId("task").hidden = !task;
  byId("done").hidden = Boolean(task);
  byId("problem").textContent = "";
  if (!task) return;
  byId("progress").textContent = `Set ${shown + 1} of ${tasks.length}`;
  drawBars(byId("bars"), task.bars);
  byId("passages").replaceChildren(...task.passages.map(passageItem));
  const begun = draft?.task === shown + 1 ? draft : {ranks: [], guess: ""};
  choices().forEach((choice, place) => choice.value = begun.ranks[place] || "");
  byId("guess").value = begun.guess;
  if (shown) byId("progress").focus();
}

// A set that another tab has answered in the meantime keeps that answer.
function acceptAnswer() {
  catchUp();
  const wasAnswered = answers.length > shown;
  if (!wasAnswered) answers.push(formAnswer());
  store(answersKey, answers);
  showTask();
  if (wasAnswered) byId("problem").textContent = "You had already answered that set in another tab. That answer is kept.";
}

byId("task").addEventListener("input", () => store(draftKey, formAnswer()));
byId("task").addEventListener("change", () => store(draftKey, formAnswer()));

byId("task").addEventListener("submit", event => {
  event.preventDefault();
  if (isComplete(formAnswer())) acceptAnswer();
  else byId("problem").textContent = "Give each passage a different position.";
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
