// A sheet in a frame: drag to pan, scroll to zoom, click to point.

class PanZoom {
  static DRAG = 4; // pixels that a click may slip
  x = 0;
  y = 0;
  scale = 1;
  width = 1;
  height = 1;
  fitted = true;

  constructor(frame, sheet, { largestFit, onClick, onChange = () => {} }) {
    Object.assign(this, { frame, sheet, largestFit, onClick, onChange });
    frame.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    frame.addEventListener("pointerdown", (event) => this.#press(event));
    new ResizeObserver(() => this.fitted && this.fit()).observe(frame);
  }

  /** Keeps the view if the size is the same, so that pictures can be compared. */
  resize(width, height) {
    if (width === this.width && height === this.height) return;
    Object.assign(this, { width, height });
    Object.assign(this.sheet.style, { width: `${width}px`, height: `${height}px` });
    this.fit();
  }

  fit() {
    const { clientWidth, clientHeight } = this.frame;
    const room = Math.min((clientWidth - 24) / this.width, (clientHeight - 24) / this.height);
    this.scale = Math.min(Math.max(room, 0.01), this.largestFit);
    this.x = (clientWidth - this.width * this.scale) / 2;
    this.y = (clientHeight - this.height * this.scale) / 2;
    this.#apply(true);
  }

  zoom(factor, x = this.frame.clientWidth / 2, y = this.frame.clientHeight / 2) {
    const scale = Math.min(Math.max(this.scale * factor, 0.01), 128);
    this.x = x - ((x - this.x) * scale) / this.scale;
    this.y = y - ((y - this.y) * scale) / this.scale;
    this.scale = scale;
    this.#apply(false);
  }

  /** Brings an element of the sheet into view, at no less than `smallest` scale. */
  reveal(part, smallest) {
    if (this.fitted && this.scale < smallest) this.zoom(smallest / this.scale);
    const [frame, box] = [this.frame.getBoundingClientRect(), part.getBoundingClientRect()];
    const beside = box.left < frame.left || box.right > frame.right;
    const beyond = box.top < frame.top || box.bottom > frame.bottom;
    if (beside) this.x += (frame.left + frame.right - box.left - box.right) / 2;
    if (beyond) this.y += (frame.top + frame.bottom - box.top - box.bottom) / 2;
    if (beside || beyond) this.#apply(false);
  }

  /** The sheet's pixel under the pointer, or null beside the sheet. */
  locate(event) {
    const { left, top } = this.frame.getBoundingClientRect();
    const x = Math.floor((event.clientX - left - this.x) / this.scale);
    const y = Math.floor((event.clientY - top - this.y) / this.scale);
    return x >= 0 && y >= 0 && x < this.width && y < this.height ? { x, y } : null;
  }

  #apply(fitted) {
    this.fitted = fitted;
    this.sheet.style.transform = `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
    this.onChange();
  }

  #wheel(event) {
    event.preventDefault();
    const { left, top } = this.frame.getBoundingClientRect();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.zoom(Math.exp(-pixels / 400), event.clientX - left, event.clientY - top);
  }

  #press(start) {
    if (start.button || start.target.closest("button")) return;
    const { x, y } = this;
    const listening = new AbortController();
    const options = { signal: listening.signal };
    let dragged = false;
    const move = (event) => {
      const [dx, dy] = [event.clientX - start.clientX, event.clientY - start.clientY];
      dragged ||= Math.hypot(dx, dy) > PanZoom.DRAG;
      if (!dragged) return;
      Object.assign(this, { x: x + dx, y: y + dy });
      this.#apply(false);
    };
    const release = (event) => {
      listening.abort();
      if (!dragged && event.type === "pointerup") this.onClick(start);
    };
    addEventListener("pointermove", move, options);
    addEventListener("pointerup", release, options);
    addEventListener("pointercancel", release, options);
  }
}
