// The server turns what is on screen into a static page, with notes on what the controls say here.
const LONGEST_FILE_NAME = 60;
const MILLISECONDS_TO_DOWNLOAD = 60_000;

function savedView(view) {
  const changes = readChanges().map(describeChange);
  const isEarly = view.isExplained && !list.finished.has(view.name);
  const notes = [
    ...view.notes,
    ...changes.length ? [`Edited before ranking: ${changes.join("; ")}.`] : [],
    ...isEarly ? ["This is an early estimate. It was saved before the explanation had finished."] : [],
    ...swapping?.found ?? [],
  ];
  return {...view, notes};
}

byId("save").addEventListener("click", () => attempt(new AbortController(), async signal => {
  const {payload, view, state} = workbench;
  const [first, second] = state.pair;
  const selection = {word: state.terms.map(term => view.words[term]), first, second};
  const saved = {...payload, views: payload.views.filter(each => each.documents).map(savedView), opensOn: view.name};
  const [{page}] = await answered("save", {payload: saved, selection}, signal);
  const link = element("a");
  const words = payload.query.match(/[\p{L}\p{N}]+/gu) ?? ["ranking"];
  link.download = `${[...words.join("-")].slice(0, LONGEST_FILE_NAME).join("")}.html`;
  link.href = URL.createObjectURL(new Blob([page], {type: "text/html"}));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), MILLISECONDS_TO_DOWNLOAD);
}));
