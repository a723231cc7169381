// Small helpers. The scripts in this folder are joined into one module, in the order of page.py.

const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(2).filter(Boolean);

/** A new element. Strings among the children become text, never markup. */
function element(tag, { style, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  made.append(...present(children));
  return made;
}

function fill(id, ...children) {
  byId(id).replaceChildren(...present(children));
}

/** Like `fill`, but elements that stay are not moved, and so keep the focus. */
function arrange(id, ...children) {
  const [parent, wanted] = [byId(id), present(children)];
  for (const child of [...parent.children]) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function duration(seconds) {
  if (seconds === null) return "";
  if (seconds >= 1) return `${seconds.toFixed(2)} s`;
  return seconds < 1e-4 ? "<0.1 ms" : `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
}

function percent(share) {
  if (share < 0.0005) return share ? "<0.1%" : "0%";
  return share > 0.9995 && share < 1 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

/** Four significant digits, and never fewer than two decimals of a coordinate. */
function figure(value) {
  const size = Math.abs(value);
  if (size >= 1e6 || (size > 0 && size < 1e-4)) return value.toExponential(3);
  return `${Number(size >= 100 ? value.toFixed(2) : value.toPrecision(4))}`;
}

/** Text in which `this` is code. */
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

const swatch = (colour) => element("i", { className: "swatch", style: { background: colour } });

const keyEntry = ([label, colour]) => element("span", {}, swatch(colour), label);

/** Gives a canvas the pixels of its box on this screen, and returns its cleared context. */
function cleared(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(context, { lineCap: "round", lineJoin: "round" });
}

function showPanel(id) {
  const chosen = document.querySelector(`[role=tab][aria-controls=${id}]`);
  for (const tab of chosen.parentElement.children) {
    const panel = byId(tab.getAttribute("aria-controls"));
    tab.setAttribute("aria-selected", tab === chosen);
    panel.hidden = tab !== chosen;
    panel.dispatchEvent(new Event("toggle"));
  }
}
