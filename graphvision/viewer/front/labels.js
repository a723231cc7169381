// Painting labels. The server applies each stroke and writes the files; this only sketches it.

class LabelPanel {
  #strokes = new Set(); // those that the server's picture does not show yet

  /** `selectedRef` gives the value that is on the stage. */
  constructor(camera, outbox, selectedRef) {
    Object.assign(this, { camera, outbox });
    this.form = byId("label-tools");
    byId("labels").ontoggle = () => this.#toggled();
    byId("label-kind").onchange = ({ target }) => this.#send("labels", { kind: target.value });
    byId("adopt").onclick = () => this.#send("adopt", { ref: selectedRef() });
    byId("undo").onclick = () => this.#send("undo");
    this.form.oninput = () => (byId("brush-width").value = `${this.form.elements.width.value} px`);
    addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
      if (this.isOpen && key === "z" && (ctrlKey || metaKey)) byId("undo").click();
    });
  }

  get isOpen() {
    return !byId("labels").hidden;
  }

  /** Labels belong to one plane of the input, and show only on a picture of its size. */
  show({ subject }, fitsInput) {
    const isNew = subject !== this.subject;
    Object.assign(this, { subject, fitsInput });
    if (isNew) this.#toggled();
    else this.#arm();
  }

  #toggled() {
    this.#arm();
    if (this.isOpen) this.#send("labels");
  }

  #arm() {
    const isActive = this.isOpen && this.fitsInput;
    this.camera.tool = isActive ? (start) => this.#stroke(start) : null;
    byId("painted").hidden = !isActive;
    byId("output").classList.toggle("painting", isActive);
  }

  #stroke(start) {
    const { tool, width } = this.form.elements;
    const stroke = { tool: tool.value, width: +width.value, points: [] };
    const move = (event) => {
      const { x, y } = this.camera.toSheet(event);
      const point = [Math.round(x), Math.round(y)];
      if (`${point}` !== `${stroke.points.at(-1)}`) stroke.points.push(point);
      this.#sketch();
    };
    const end = async () => {
      await this.#send("paint", stroke);
      this.#strokes.delete(stroke);
      this.#sketch();
    };
    this.#strokes.add(stroke);
    move(start);
    return { move, end };
  }

  #sketch() {
    const context = cleared(byId("sketch"));
    for (const { tool, width, points } of this.#strokes) {
      const path = new Path2D(`M${points[0]}l0.01,0L${points.join(" ")}`);
      context.strokeStyle = tool === "paint" ? "#ffc400b0" : "#5aa2f5b0";
      context.lineWidth = Math.max(width * this.camera.scale, 1);
      context.stroke(this.camera.pathInFrame(path));
    }
  }

  async #send(name, body) {
    byId("labels").ariaBusy = true;
    try {
      await this.#update(await this.outbox.send(name, body));
      fill("label-error");
    } catch (error) {
      fill("label-error", error.message);
    }
    byId("labels").ariaBusy = this.outbox.waiting.length > 0;
  }

  async #update({ picture, key, kind, objects, share, canUndo, folder, command }) {
    byId("painted").src = picture;
    fill("label-legend", key.map(keyEntry), "Clear where unlabelled");
    Object.assign(byId("label-kind"), { value: kind, disabled: share > 0 });
    byId("labels").dataset.kind = kind;
    byId("undo").disabled = !canUndo;
    const amount = present([kind === "objects" && counted(objects, "object"), `${percent(share)} labelled`]);
    fill("label-state", share ? `${amount.join(", ")}. Saved in ${folder}` : `Each stroke is saved in ${folder}`);
    fill("label-command", share && command);
    await byId("painted").decode().catch(() => {});
  }
}
