// The edits stand in the address before its #, in order. So Back undoes one, and a link or a reload repeats them.
const CHANGE_KEYS = ["strike", "query", "edit"];
const LONGEST_LABEL = 60;
const CHARACTERS_IN_A_ROW = 70;
const SPARE_ROWS = 2;
const MOST_ROWS = 14;
let applyEditor;

const rowsFor = text => Math.min(MOST_ROWS, SPARE_ROWS + Math.ceil(text.length / CHARACTERS_IN_A_ROW));

const addressEntries = () => [...new URLSearchParams(location.search)];
const isChange = ([key]) => CHANGE_KEYS.includes(key);

function changeOf([key, value]) {
  try {
    return key === "edit" ? {...JSON.parse(value)} : {[key]: value};
  } catch {
    return {isDamaged: true, label: "a damaged edit"};
  }
}

const readChanges = () => addressEntries().filter(isChange).map(changeOf);

function describeChange({strike, query, documents, label}) {
  if (label) return String(label);
  if (strike !== undefined) return `strike out “${strike}”`;
  return query !== undefined ? `query “${query}”` : `edit ${Object.keys(documents ?? {}).join(", ")}`;
}

// The pair is kept, so that the same two documents can be watched through the edits.
function goTo(entries) {
  const search = String(new URLSearchParams(entries));
  const selection = address.read();
  if (2 * search.length > LIMITS["bytes in an address"]) {  // the browser also sends it as the referrer
    showProblem("These edits are more than an address can hold: undo some first.");
    return;
  }
  if (list) workbench.state.pair.forEach((id, side) => selection.set(side ? "second" : "first", id));
  history.pushState(null, "", `?${search}#${selection}`);
  load();
}

function addChange(...entries) {
  goTo([...addressEntries(), ...entries]);
}

function undo({all = false} = {}) {
  const entries = addressEntries();
  const last = entries.findLastIndex(isChange);
  if (last >= 0) goTo(entries.filter((entry, at) => !(all ? isChange(entry) : at === last)));
}

function drawChanges() {
  const changes = readChanges();
  const hadFocus = byId("edited").contains(document.activeElement);
  byId("changes").replaceChildren(...changes.map(change => {
    const item = element("li");
    const text = element(change.strike === undefined ? "bdi" : "s", "", shortened(String(change.strike ?? describeChange(change)), LONGEST_LABEL));
    item.title = describeChange(change);
    item.append(...change.strike === undefined ? [] : [element("span", "unseen", "strike out ")], text);
    return item;
  }));
  byId("changes").scrollLeft = byId("changes").scrollWidth;
  byId("edited").hidden = !changes.length;
  byId("reset").hidden = changes.length < 2;
  byId("outcome").textContent = "";
  if (hadFocus) byId(changes.length ? "undo" : "edit-query").focus({preventScroll: true});
}

const canStrike = () => Boolean(list) && workbench.view.name.startsWith("words") && workbench.state.terms.length > 0;

function strikeOut() {
  addChange(...workbench.state.terms.map(term => ["strike", workbench.view.words[term]]));
  workbench.change({terms: []}, {replace: true});
  byId("undo").focus({preventScroll: true});
}

// `fields` are pairs of a name and a text or a number, and `apply` gets those that were changed.
function openEditor(heading, note, fields, apply, {isOneLine = false} = {}) {
  const inputs = fields.map(([name, value]) => {
    const isText = typeof value === "string";
    const input = element(isText && !isOneLine ? "textarea" : "input");
    const look = isText ? {dir: "auto", rows: rowsFor(value)} : {type: "number", step: "any", required: true};
    Object.assign(input, look, {value});
    return {name, input, isText, before: input.value};
  });
  byId("editor-heading").replaceChildren(...heading);
  byId("editor-note").textContent = note;
  byId("editor-fields").replaceChildren(...inputs.map(({name, input}) => {
    const label = element("label", "", name);
    label.append(input);
    return label;
  }));
  applyEditor = () => {
    const changed = inputs.filter(({input, before}) => input.value !== before);
    if (changed.length) apply(Object.fromEntries(changed.map(({name, input, isText}) => [name, isText ? input.value : input.valueAsNumber])));
  };
  byId("editor").showModal();
}

function editDocument(id) {
  const apply = fields => addChange(["edit", JSON.stringify({documents: {[id]: fields}})]);
  openEditor(["Edit ", isolated(shortened(id, LONGEST_LABEL))], "The collection itself is not changed.", list.fields.get(id), apply);
}

function addEditButton(id, parent, before) {
  if (!list?.fields.has(id) || parent.querySelector("[data-edit]")) return;
  const button = element("button", "quiet edit", "Edit");
  button.dataset.edit = id;
  button.setAttribute("aria-label", `Edit document ${workbench.view.documentOf.get(id).rank}`);
  parent.insertBefore(button, before);
}

function drawEditButtons() {
  for (const item of byId("documents").children) addEditButton(item.dataset.doc, item.querySelector(".actions"), null);
  for (const side of byId("two").children) addEditButton(side.dataset.doc, side.querySelector(".head"), null);
  byId("edit-query").disabled = !list;
  byId("strike").hidden = !canStrike();
}

document.querySelector("h1").after(byId("edit-query"));
byId("edit-query").addEventListener("click", () => {
  const note = "The candidates and the judgments stay the same.";
  openEditor(["Edit the query"], note, [["query", list.query]], ({query}) => addChange(["query", query]), {isOneLine: true});
});
byId("shown").addEventListener("click", event => {
  const id = event.target.closest("[data-edit]")?.dataset.edit;
  if (id !== undefined && list) editDocument(id);
});
byId("editor").addEventListener("submit", () => {
  byId("editor").close();
  applyEditor();
  if (!list) byId("undo").focus({preventScroll: true});
});
byId("editor").addEventListener("keydown", event => {
  event.stopPropagation();  // the page's own keys do not apply in here
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("editor").querySelector("form").requestSubmit();
});
byId("editor-cancel").addEventListener("click", () => byId("editor").close());
byId("strike").addEventListener("click", strikeOut);
byId("undo").addEventListener("click", () => undo());
byId("reset").addEventListener("click", () => undo({all: true}));
document.addEventListener("keydown", event => {
  if (event.target.matches("input, textarea") || event.repeat) return;
  if (event.key === "z" && (event.ctrlKey || event.metaKey)) undo();
  else if (["Delete", "Backspace"].includes(event.key) && canStrike()) strikeOut();
  else return;
  event.preventDefault();
});
