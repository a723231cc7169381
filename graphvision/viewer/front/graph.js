// The graph, as Graphviz drew it.

class GraphPane {
  static LEGIBLE = 0.6; // the scale

  constructor(onSelect) {
    this.sheet = byId("graph-sheet");
    this.camera = new PanZoom(byId("graph"), this.sheet, {
      largestFit: 1.3,
      onClick: ({ target }) => target.closest(".node") && onSelect(target.closest(".node").id),
    });
    byId("graph-fit").onclick = () => this.camera.fit();
  }

  show({ graph, boxes }, flash) {
    this.sheet.innerHTML = graph; // Graphviz has escaped the names in it
    const svg = this.sheet.firstElementChild;
    for (const title of svg.querySelectorAll("title")) title.remove();
    this.camera.resize(svg.viewBox.baseVal.width, svg.viewBox.baseVal.height);
    for (const box of boxes) byId(box.id).classList.toggle("rerun", flash && box.rerun);
  }

  select(id) {
    for (const node of this.sheet.querySelectorAll(".node")) {
      node.classList.toggle("selected", node.id === id);
    }
    if (id !== this.selected) this.camera.reveal(byId(id), GraphPane.LEGIBLE);
    this.selected = id;
  }
}
