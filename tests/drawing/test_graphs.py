"""`graphvision draw`."""

import re
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

import graphvision
from graphvision import InputError
from graphvision.cli.app import build
from graphvision.drawing.diagram import diagram
from graphvision.drawing.formats import render

NESTED = """
inputs: {image: Image}
nodes:
  bank: {use: sher1987, image: image, for: {miss_cost: [1, 2]}}
outputs: {edges: bank.edges}
"""


def draw(*arguments):
    result = CliRunner().invoke(build(), ["draw", *map(str, arguments)], catch_exceptions=False)
    return result.stdout


def groups(pipeline, kind, expand=False):
    """The SVG's groups of one class, by their first text."""
    svg = ElementTree.fromstring(render(diagram(pipeline.graph, expand), "svg"))
    found = svg.iterfind(f".//{{*}}g[@class='{kind}']")
    return [((group.findtext(".//{*}text") or "").strip(), group) for group in found]


def titles(*arguments):
    return [title for title, _ in groups(*arguments)]


@pytest.mark.parametrize(
    ("suffix", "start"),
    [
        ("svg", b"<?xml"),
        ("PNG", b"\x89PNG"),
        ("pdf", b"%PDF"),
        ("dot", b"digraph"),
        ("mmd", b"flow"),
    ],
)
def test_every_format_needs_no_program(tmp_path, monkeypatch, suffix, start):
    monkeypatch.setenv("PATH", "")
    draw("sher1987", "-o", tmp_path / f"graph.{suffix}")
    assert (tmp_path / f"graph.{suffix}").read_bytes().startswith(start)


def test_nothing_is_overwritten_unasked(tmp_path):
    out, source = tmp_path / "graph.dot", tmp_path / "mine.yaml"
    source.write_text(NESTED)
    for _ in range(2):
        draw("coin", "-o", out)
    with pytest.raises(InputError, match="--overwrite"):
        draw(source, "-o", out)
    draw(source, "-o", out, "--overwrite")
    assert out.read_text("utf-8") == draw(source)
    with pytest.raises(InputError, match="is an input"):
        draw(source, "-o", source, "--format", "dot", "--overwrite")
    with pytest.raises(InputError, match="unknown format 'jpg'"):
        draw(source, "-o", tmp_path / "graph.jpg")


def test_a_sweep_is_one_box_coloured_by_role_and_wires_carry_types():
    pipeline = graphvision.load("sher1987")
    boxes = {title: box.find(".//{*}path") for title, box in groups(pipeline, "node")}
    assert boxes["by_size ×3"].get("fill") == boxes["all"].get("fill")
    assert boxes["step ×12"].get("fill") != boxes["all"].get("fill")
    assert {"Image", "Prior", "Likelihood", "Mask", "gain: float"} <= {*titles(pipeline, "edge")}


def test_an_expanded_sweep_has_every_instance_and_every_wire():
    pipeline = graphvision.load("sher1987")
    assert set(pipeline.graph.instances) <= set(titles(pipeline, "node", True))
    drawn = diagram(pipeline.graph, expand=True)
    boxes = {box.id: box for box in drawn.boxes if box.role != "output"}
    frames = {cluster.id: cluster.boxes for cluster in drawn.nested().clusters}
    wires = {
        (boxes[arrow.source].title, target.title)
        for arrow in drawn.arrows
        if arrow.target in boxes
        for target in frames.get(arrow.frame, [boxes[arrow.target]])
    }
    instances = pipeline.graph.instances
    assert wires == {(ref.source, name) for name in instances for _, ref in instances[name].reads()}


def test_nested_pipelines_are_clusters():
    pipeline = graphvision.from_yaml(NESTED)
    assert titles(pipeline, "cluster") == ["bank"]
    assert {"step ×24", "edges ×2"} <= set(titles(pipeline, "node"))
    assert {"bank[miss_cost=1]", "step ×12"} <= set(titles(pipeline, "cluster", True))
    assert '["bank"]' in render(diagram(pipeline.graph), "mermaid").decode()


def test_500_instances_take_no_more_room_than_12():
    small, large = graphvision.load("sher1987"), graphvision.load("sher1987", sigmas=range(1, 168))
    assert "step ×501" in titles(large, "node")
    assert len(titles(large, "node")) == len(titles(small, "node"))
    assert len(titles(large, "node", True)) > 501


def test_text_stays_text():
    @graphvision.node
    def named(*, k: str) -> float: ...

    text = '<b>"a" & \\N]/`x`#'
    graph = graphvision.Builder()
    odd = graph.add("node", named, sweep={"k": [text, "b"]})
    pipeline = graph.build(end=odd)
    assert f"node[k={text}]" in titles(pipeline, "node", True)
    mermaid = render(diagram(pipeline.graph, True), "mermaid").decode()
    label = re.search(r'n0\("(.*)<br>named"\)', mermaid)[1]
    assert not set(label) & set('<>&\\`"')
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == f"node[k={text}]"


@pytest.mark.parametrize("form", ["svg", "mermaid"])
def test_a_box_states_its_axes_and_weights(form):
    pipeline = graphvision.load("sher1987", sigmas=range(1, 21))
    weighted = pipeline.set(**{"all.weights": {"window": {"7": 0.25}}})
    text = render(diagram(weighted.graph), form).decode().replace("#58;", ":")
    for line in ("sigma: 1, 2, 3, …, 20", "window: 5, 7, 9", "weights:", "extended 1, 0.25, 1"):
        assert line in text
    assert b"weights" not in render(diagram(pipeline.graph), form)
