// The selected value: its picture with a legend, and its table or number.

class Stage {
  pixel = null;

  constructor(onPixel) {
    const stage = byId("stage");
    const camera = new PanZoom(stage, byId("stage-sheet"), {
      largestFit: 64,
      onChange: () => this.#moved(),
      onClick: (event) => {
        const pixel = camera.locate(event);
        if (!pixel || !live) return;
        this.pixel = pixel;
        this.#moved();
        onPixel();
      },
    });
    this.camera = camera;
    stage.onpointermove = (event) => {
      const pixel = camera.locate(event);
      fill("place", pixel && `${pixel.x}, ${pixel.y}`);
    };
    stage.onpointerleave = () => fill("place");
    byId("zoom-in").onclick = () => camera.zoom(1.5);
    byId("zoom-out").onclick = () => camera.zoom(1 / 1.5);
    byId("zoom-actual").onclick = () => camera.zoom(1 / camera.scale);
    byId("zoom-fit").onclick = () => camera.fit();
    byId("blend").oninput = ({ target }) => (byId("underlay").style.opacity = target.value);
  }

  show(view, input) {
    const hasFigures = view.table || !view.picture;
    byId("stage").hidden = byId("under-stage").hidden = !view.picture;
    byId("figures").hidden = !hasFigures;
    fill("figures", hasFigures && Stage.#figures(view));
    const reduced = view.reduced > 1 ? `, reduced ${view.reduced}×` : "";
    fill("caption", (view.picture || view.table) && view.caption + reduced);
    const blends = view.picture && input?.width === view.width && input?.height === view.height;
    byId("blending").hidden = byId("underlay").hidden = !blends;
    if (!view.picture) return;
    if (blends && this.input !== input) byId("underlay").src = (this.input = input).picture;
    byId("picture").src = view.picture;
    if (view.width !== this.camera.width || view.height !== this.camera.height) this.pixel = null;
    this.camera.resize(view.width, view.height);
    fill("legend", view.bar ? Stage.#colourBar(view.bar) : view.key.map(Stage.#keyEntry));
  }

  #moved() {
    const { x, y, scale } = this.camera;
    byId("stage-sheet").classList.toggle("magnified", scale >= 2);
    fill("zoom-actual", `${Math.round(scale * 100)}%`);
    byId("marker").hidden = !this.pixel;
    if (!this.pixel) return;
    const side = `${Math.max(scale, 9)}px`;
    const left = `${x + (this.pixel.x + 0.5) * scale}px`;
    const top = `${y + (this.pixel.y + 0.5) * scale}px`;
    Object.assign(byId("marker").style, { left, top, width: side, height: side });
  }

  static #figures({ table: rows, caption }) {
    if (!rows) return element("p", { className: "figure" }, caption);
    const line = (cells) => element("tr", {}, cells.map((cell) => element("td", {}, cell)));
    const more = rows.omitted && element("p", { className: "hint" }, `and ${rows.omitted} more rows`);
    return [table(rows.head, rows.body.map(line)), more];
  }

  static #colourBar({ colours, low, high, title }) {
    const end = (value) => element("span", {}, `${Number(value.toPrecision(4))}`);
    const background = `linear-gradient(to right, ${colours})`;
    return [end(low), element("i", { className: "ramp", style: { background } }), end(high), title];
  }

  static #keyEntry([label, colour]) {
    return element("span", {}, swatch(colour), label);
  }
}
