// The side panel: the selected node, its parameters, and the probed pixel.

function showNode(box) {
  const facts = [box.use, box.position, duration(box.seconds)].filter(Boolean);
  fill(
    "node",
    element("h2", {}, box.title, element("span", { className: "role" }, swatch(box.colour), box.role)),
    element("p", { className: "facts" }, facts.join(" · ")),
    box.summary && element("p", {}, prose(box.summary)),
  );
}

class Parameters {
  static STEPS = 200;

  constructor(onEdit) {
    this.onEdit = onEdit;
  }

  show(box, { params, edited = [], description }) {
    const own = new Set(box.fields.map((field) => field.key));
    const groups = [
      ["This node", box.fields],
      ["Pipeline", params.filter((field) => !own.has(field.key))],
    ].filter(([, fields]) => fields.length);
    const fields = groups.flatMap(([, members]) => members);
    // Rows outlive an edit, so that a slider can be dragged and a text box keeps its focus.
    const layout = JSON.stringify([box.title, description, fields.map((f) => [f.label, f.key])]);
    if (layout !== this.layout) {
      this.layout = layout;
      this.rows = fields.map((field) => this.#row(field));
      const rows = [...this.rows];
      fill(
        "parameters",
        groups.flatMap(([title, { length }]) => [element("h3", {}, title), ...rows.splice(0, length)]),
        description && [element("h3", {}, "About"), element("p", { className: "hint" }, prose(description))],
      );
    }
    fields.forEach((field, index) => this.rows[index].update(field, edited.includes(field.key)));
  }

  #row({ label, key, meaning, takes }) {
    const editable = live && key !== null;
    const error = element("p", { className: "error" });
    const text = element("input", { name: key ?? "", readOnly: !editable, spellcheck: false });
    const slider = element("input", { type: "range", max: Parameters.STEPS, ariaLabel: label });
    const reset = element("button", { className: "reset", title: "Back to the file's value" }, "↺");
    const submit = async (value) => {
      error.textContent = await this.onEdit(key, value);
      text.ariaInvalid = Boolean(error.textContent);
    };
    let low, high, shown;
    text.onchange = () => submit(text.value);
    reset.onclick = () => submit(null);
    slider.oninput = () => {
      const value = low * (high / low) ** (slider.value / Parameters.STEPS);
      submit((text.value = `${Number(value.toPrecision(3))}`));
    };
    const param = key && !key.includes(".") && key !== label && element("small", {}, ` $${key}`);
    const row = element(
      "div",
      { className: "field" },
      element("label", { title: takes }, element("span", {}, label, param), text),
      reset,
      slider,
      error,
      meaning && element("p", { className: "hint" }, prose(meaning)),
    );
    row.update = (field, edited) => {
      row.classList.toggle("edited", edited);
      slider.hidden = !(editable && field.bounds);
      if (slider.matches(":active") || field.text === shown) return;
      text.value = shown = field.text;
      error.textContent = text.ariaInvalid = "";
      if (!field.bounds) return;
      if (!(low <= shown && shown <= high)) [low, high] = field.bounds;
      slider.value = (Parameters.STEPS * Math.log(shown / low)) / Math.log(high / low);
    };
    return row;
  }
}

function percent(share) {
  if (share < 0.0005) return share ? "<0.1%" : "0%";
  return share > 0.9995 && share < 1 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

function showPixel({ x, y }, sections, onValue) {
  const line = ({ cells: [name, ...cells], share, colour, ref }) => {
    const link = ref && element("button", { className: "link", onclick: () => onValue(ref) }, name);
    const bar = element("i", { style: { width: `${100 * share}%` } });
    return element(
      "tr",
      {},
      element("td", { title: name }, colour && swatch(colour), link || name),
      cells.map((cell) => element("td", {}, cell)),
      share !== null && element("td", { className: "share" }, bar, element("b", {}, percent(share))),
    );
  };
  fill(
    "pixel",
    element("h3", { className: "place" }, `x ${x}, y ${y}`),
    sections.map(({ title, head, rows }) => {
      const heading = head.some(Boolean) && element("h3", {}, title);
      return element("div", { className: "section" }, heading, table(head, rows.map(line)));
    }),
  );
}
