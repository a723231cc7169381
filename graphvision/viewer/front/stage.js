// The selected value: its picture and marks with a legend, and its table or number.

class Stage {
  #probed = null; // the pixel, with the size of the picture that it was chosen in
  #frame = 0;

  constructor(onPixel) {
    const stage = byId("stage");
    const camera = new PanZoom(stage, byId("stage-sheet"), {
      largestFit: 64,
      onChange: () => this.#moved(),
      onClick: (event) => {
        const pixel = camera.locate(event);
        if (!pixel) return;
        const { x, y } = camera.toSheet(event);
        if (this.marks) this.#selectRow(this.marks.rowAt(x, y));
        if (!live) return;
        this.#probed = { ...pixel, width: camera.width, height: camera.height };
        this.#moved();
        onPixel();
      },
    });
    this.camera = camera;
    this.grid = new Grid((row) => {
      if (!this.marks) return;
      this.#selectRow(row);
      camera.reveal(camera.toFrame(this.marks.place(row)));
    });
    stage.onpointermove = (event) => {
      const pixel = camera.locate(event);
      fill("place", pixel && `${pixel.x}, ${pixel.y}`);
    };
    stage.onpointerleave = () => fill("place");
    byId("zoom-in").onclick = () => camera.zoom(1.5);
    byId("zoom-out").onclick = () => camera.zoom(1 / 1.5);
    byId("zoom-actual").onclick = () => camera.zoom(1 / camera.scale);
    byId("zoom-fit").onclick = () => camera.fit();
    byId("blend").oninput = () => this.#blend();
  }

  /** The probed pixel in the picture that is shown, if that is of the same scene. */
  get pixel() {
    const [probed, { width, height }] = [this.#probed, this.camera];
    if (!probed || !this.camera.isLike(probed)) return null;
    const x = Math.floor(((probed.x + 0.5) * width) / probed.width);
    return { x, y: Math.floor(((probed.y + 0.5) * height) / probed.height), width, height };
  }

  /** Resolves when the pictures are on screen. */
  async show(view, input) {
    const notes = [view.reduced > 1 && `reduced ${view.reduced}×`];
    notes.push(view.table?.omitted && `the first ${view.table.rows.toLocaleString("en")} listed`);
    fill("caption", (view.picture || view.table) && present([view.caption, notes]).join(", "));
    fill("figure", !view.picture && !view.table && view.caption);
    fill("about", view.about && prose(view.about));
    byId("stage").hidden = byId("under-stage").hidden = !view.picture;
    this.grid.show(view.table);
    if (view !== this.view) this.marks = view.marks && new Marks(view);
    this.view = view;
    this.fitsInput = Boolean(input) && input.width === view.width && input.height === view.height;
    byId("blending").hidden = true;
    if (!view.picture) return;
    fill("legend", view.bar && Stage.#colourBar(view.bar), view.note, view.key.map(keyEntry));
    this.camera.resize(view.width, view.height);
    const hasInput = this.fitsInput || (view.fromImage && this.camera.isLike(input));
    byId("ground").hidden = !hasInput;
    byId("blending").hidden = !hasInput || view === input;
    this.#blend();
    this.#moved();
    await Promise.all([Stage.#load("picture", view), hasInput && Stage.#load("ground", input)]);
  }

  #selectRow(row) {
    this.marks.select(row);
    this.grid.select(row);
    this.#moved();
  }

  #blend() {
    const opacity = byId("blending").hidden ? 1 : 1 - byId("blend").value;
    byId("picture").style.opacity = byId("marks").style.opacity = opacity;
  }

  #moved() {
    const { camera, pixel } = this;
    byId("stage-sheet").classList.toggle("magnified", camera.scale >= 2);
    fill("zoom-actual", `${Math.round(camera.scale * 100)}%`);
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => {
      const context = cleared(byId("marks"));
      this.marks?.draw(context, camera);
    });
    byId("marker").hidden = !pixel;
    if (!pixel) return;
    const [{ x, y }, side] = [camera.toFrame(pixel), `${Math.max(camera.scale, 9)}px`];
    Object.assign(byId("marker").style, { left: `${x}px`, top: `${y}px`, width: side, height: side });
  }

  static async #load(id, { picture }) {
    if (byId(id).getAttribute("src") !== picture) byId(id).src = picture;
    await byId(id).decode().catch(() => {}); // fails if another picture has replaced it
  }

  static #colourBar({ colours, low, high, title }) {
    const ramp = element("i", { className: "ramp", style: { background: `linear-gradient(to right, ${colours})` } });
    return element("span", { className: "scale" }, figure(low), ramp, `${figure(high)} ${title}`);
  }
}
