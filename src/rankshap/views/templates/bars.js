function element(tag, className, text) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  if (text !== undefined) made.textContent = text;
  return made;
}

function signed(value, digits = 3) {
  return (value < 0 ? "−" : "+") + Math.abs(value).toFixed(digits);
}

const LONGEST_BESIDE_A_BAR = 28;  // a longer label gets a line of its own

// Each row is {word, value, margin, term}; a margin or a term may be missing.
function drawBars(parent, rows) {
  const low = Math.min(0, ...rows.map(row => row.value - (row.margin ?? 0)));
  const high = Math.max(0, ...rows.map(row => row.value + (row.margin ?? 0)));
  const digits = Math.min(6, Math.max(2, 2 - Math.floor(Math.log10(Math.max(high, -low) || 1))));
  const percent = amount => 100 * amount / (high - low || 1) + "%";
  const stretch = (className, from, to) => {
    const mark = element("span", className);
    mark.style.left = percent(Math.min(from, to) - low);
    mark.style.width = percent(Math.abs(to - from));
    return mark;
  };
  parent.replaceChildren(...rows.map(({word, value, margin, term}) => {
    const bar = element(term === undefined ? "div" : "button", "bar");
    const track = element("span", "track");
    if (term !== undefined) bar.dataset.term = term;
    track.append(stretch(value < 0 ? "down" : "up", 0, value), stretch("zero", 0, 0));
    if (margin) track.append(stretch("whisker", value - margin, value + margin));
    const number = signed(value, digits) + (margin ? " ± " + margin.toFixed(digits) : "");
    bar.title = word;
    bar.classList.toggle("long", word.length > LONGEST_BESIDE_A_BAR);
    bar.append(element("span", "name", word), track, element("span", "number", number));
    return bar;
  }));
}
