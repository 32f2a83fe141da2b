const {header, tasks} = JSON.parse(document.getElementById("data").textContent);
const byId = id => document.getElementById(id);
const storageKey = `rankshap-study-${header.study}-${header.participant}`;
let answers = [];

// A browser may refuse storage to a local file. The study then goes on without resuming.
function withStorage(action) {
  try { action(localStorage); } catch {}
}

function passageItem(text, _, all) {
  const item = element("li"), label = element("label", "", "Position "), choice = element("select");
  choice.required = true;
  choice.append(new Option("", ""), ...all.map((_, place) => new Option(place + 1 + (place ? "" : " (top)"), place + 1)));
  label.append(choice);
  item.append(label, element("p", "", text));
  return item;
}

function showTask() {
  const task = tasks[answers.length];
  byId("task").hidden = !task;
  byId("done").hidden = Boolean(task);
  if (!task) return;
  byId("progress").textContent = `Set ${answers.length + 1} of ${tasks.length}`;
  drawBars(byId("bars"), task.bars);
  byId("passages").replaceChildren(...task.passages.map(passageItem));
  byId("guess").value = byId("problem").textContent = "";
  if (answers.length) byId("progress").focus();
}

byId("task").addEventListener("submit", event => {
  event.preventDefault();
  const ranks = [...byId("passages").querySelectorAll("select")].map(choice => Number(choice.value));
  if (new Set(ranks).size < ranks.length) {
    byId("problem").textContent = "Give each passage a different position.";
    return;
  }
  answers.push({task: answers.length + 1, ranks, guess: byId("guess").value});
  withStorage(storage => storage.setItem(storageKey, JSON.stringify(answers)));
  showTask();
});

byId("save").addEventListener("click", () => {
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify({...header, answers})], {type: "application/json"}));
  link.download = `response-${header.study}-${header.participant}.json`;
  link.click();
});

withStorage(storage => answers = JSON.parse(storage.getItem(storageKey)) ?? []);
showTask();
