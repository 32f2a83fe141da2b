const byId = id => document.getElementById(id);
const isolated = text => element("bdi", "", text);

// A page's state lives after the # of its address, so that a link, a reload and Back all restore it.
const address = {
  fallback: "",  // a notebook's frame has no address of its own
  read() {
    return new URLSearchParams(location.hash.slice(1) || this.fallback);
  },
  // Each value is a text or a list of texts, and an empty one is left out. Other keys stay as they are.
  write(changes, {replace = false} = {}) {
    const state = this.read();
    const before = String(state);
    for (const [key, value] of Object.entries(changes)) {
      state.delete(key);
      for (const each of [value ?? []].flat()) if (each !== "") state.append(key, each);
    }
    if (String(state) === before) return;
    try {
      history[replace ? "replaceState" : "pushState"](history.state, "", "#" + state);
    } catch {
      this.fallback = String(state);
    }
  },
  watch(restore) {
    window.addEventListener("hashchange", restore);
    window.addEventListener("pageshow", event => event.persisted && restore());
  },
};

// The grade of an unjudged document is null.
function gradeBadge(grade, topGrade) {
  if (grade === null) return element("span", "grade unjudged", "unjudged");
  const badge = element("span", grade > 0 ? "grade relevant" : "grade", `judged ${grade}`);
  if (grade > 0) badge.style.setProperty("--share", grade / topGrade);
  return badge;
}

// The middle goes, since long ids often differ only at one end.
function shortened(text, longest) {
  const letters = [...text];
  const half = longest / 2;
  return letters.length <= longest ? text : letters.slice(0, half).join("") + "…" + letters.slice(-half).join("");
}
