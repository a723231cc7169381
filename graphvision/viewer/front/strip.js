// A card for each node, with a small picture and its time.

class Strip {
  previews = new Map(); // by fingerprint

  constructor(onSelect) {
    this.onSelect = onSelect;
    byId("strip").onwheel = (event) => (byId("strip").scrollLeft += event.deltaY);
  }

  show({ boxes }) {
    const nodes = boxes.filter((box) => box.role !== "output");
    const slowest = Math.max(1e-9, ...nodes.map((box) => box.seconds));
    this.cards = nodes.map((box) => ({ box, card: this.#card(box, slowest) }));
    const keys = nodes.map((box) => box.values[0].fingerprint);
    this.previews = new Map([...this.previews].filter(([key]) => keys.includes(key)));
    fill("strip", this.cards.map(({ card }) => card));
    for (const entry of this.cards) this.#preview(entry);
  }

  /** Fetches the missing previews in turn, so that they never hold up a click for long. */
  async complete() {
    const cards = this.cards;
    for (const entry of cards.toReversed()) {
      const [value] = entry.box.values;
      if (this.previews.has(value.fingerprint) || (live && !value.ready)) continue;
      const view = await fetchPreview(value);
      this.previews.set(view.fingerprint, view);
      if (cards !== this.cards) return;
      this.#preview(entry);
    }
  }

  select(ref) {
    for (const { box, card } of this.cards) {
      const chosen = box.values.some((value) => value.ref === ref);
      card.setAttribute("aria-pressed", chosen);
      if (!chosen) continue;
      const [strip, { offsetLeft: left, offsetWidth: width }] = [byId("strip"), card];
      const least = left + width + 10 - strip.clientWidth; // scrollIntoView would move the page too
      strip.scrollLeft = Math.min(Math.max(strip.scrollLeft, least), left - 10);
    }
  }

  #card(box, slowest) {
    const style = { width: `${(100 * box.seconds) / slowest}%`, background: box.colour };
    return element(
      "button",
      { className: "card", title: box.title, onclick: () => this.onSelect(box.id) },
      element("span", { className: "preview" }),
      element("b", {}, box.title.split("/").at(-1)),
      element("small", {}, box.role === "input" ? "input" : duration(box.seconds) || "not run"),
      element("i", { className: "time", style }),
    );
  }

  #preview({ box, card }) {
    const view = this.previews.get(box.values[0].fingerprint);
    if (!view) return;
    card.firstChild.replaceChildren(
      view.picture ? element("img", { src: view.picture, alt: "" }) : view.caption,
    );
  }
}
