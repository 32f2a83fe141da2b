const [before, after] = [...document.querySelectorAll("#lists ol")].map(list => [...list.querySelectorAll("button")]);
const HEAD = 18;  // pixels from an entry's top to the middle of its first line

// A document that only one list holds gets a line that ends halfway.
function drawLines() {
  const canvas = byId("lines");
  const {top, width} = canvas.getBoundingClientRect();
  const height = entry => entry.getBoundingClientRect().top - top + HEAD;
  const counterpart = (entry, list) => list.find(other => other.dataset.doc === entry.dataset.doc);
  const line = (entry, path, fall) => {
    const made = document.createElementNS(canvas.namespaceURI, "path");
    made.setAttribute("d", path);
    made.classList.add(fall > 0 ? "down" : fall < 0 ? "up" : "level");
    made.classList.toggle("faint", !entry.querySelector(".relevant"));
    made.classList.toggle("marked", entry.ariaPressed === "true");
    return made;
  };
  const leaving = before.map(entry => {
    const other = counterpart(entry, after);
    const from = height(entry);
    if (!other) return line(entry, `M0 ${from} q${width / 4} 0 ${width / 3} ${HEAD}`, 1);
    return line(entry, `M0 ${from} C${width / 2} ${from} ${width / 2} ${height(other)} ${width} ${height(other)}`, entry.dataset.other - entry.dataset.rank);
  });
  const arriving = after.filter(entry => !counterpart(entry, before)).map(entry => line(entry, `M${width} ${height(entry)} q${-width / 4} 0 ${-width / 3} ${HEAD}`, -1));
  canvas.replaceChildren(...leaving, ...arriving);
}

function draw() {
  const chosen = address.read().get("doc");
  for (const entry of [...before, ...after]) entry.ariaPressed = entry.dataset.doc === chosen;
  drawLines();
}

function choose(doc) {
  address.write({doc});
  draw();
}

for (const entry of [...before, ...after]) entry.addEventListener("click", () => choose(entry.ariaPressed === "true" ? "" : entry.dataset.doc));
document.addEventListener("keydown", event => event.key === "Escape" && choose(""));
window.addEventListener("resize", drawLines);
address.watch(draw);
draw();
