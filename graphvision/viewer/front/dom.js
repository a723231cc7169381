// Small helpers. The scripts in this folder are joined into one module, in the order of page.py.

const byId = (id) => document.getElementById(id);

/** A new element. Strings among the children become text, never markup. */
function element(tag, { style, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  made.append(...children.flat().filter(Boolean));
  return made;
}

function fill(id, ...children) {
  byId(id).replaceChildren(...children.flat().filter(Boolean));
}

function duration(seconds) {
  if (seconds === null) return "";
  if (seconds >= 1) return `${seconds.toFixed(2)} s`;
  return seconds < 1e-4 ? "<0.1 ms" : `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
}

/** Text in which `this` is code. */
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

const swatch = (colour) => element("i", { className: "swatch", style: { background: colour } });

function table(head, rows) {
  const cells = head.map((title) => element("th", {}, title));
  const top = head.some(Boolean) && element("thead", {}, element("tr", {}, cells));
  return element("table", {}, top, element("tbody", {}, rows));
}

function showPanel(id) {
  const chosen = document.querySelector(`[aria-controls=${id}]`);
  for (const tab of chosen.parentElement.children) {
    tab.setAttribute("aria-selected", tab === chosen);
    byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
}
