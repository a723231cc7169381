"""Help, the node reference and the schema all come from signatures and docstrings."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from typer.testing import CliRunner

from graphvision import reference, registry
from graphvision.cli.app import build
from graphvision.language.sources import shipped_pipelines
from graphvision.schema import pipeline_schema

ROOT = Path(__file__).parents[2]
PIPELINES = [*shipped_pipelines().values(), *sorted(ROOT.glob("tests/graphs/*.yaml"))]
PLUGIN = '''
from enum import Enum
from typing import Literal
from graphvision import *

class Side(Enum):
    LEFT = "left"
    RIGHT = "right"

@node(halo=1)
def lean(
    image: Image, mask: Mask | None = None, *, by: PositiveFloat, side: Side = Side.LEFT,
    mode: Literal["a", "b"] = "a", tile: Tile = None,
) -> Map:
    """Lean an image over.

    Args:
        by: How far, which takes
            two lines: to say.
    """
'''


def command(*arguments):
    return CliRunner().invoke(build(), list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "lean.py").write_text(PLUGIN)
    return ["--plugin", tmp_path / "lean.py"]


@pytest.fixture(scope="module")
def validator():
    jsonschema.Draft7Validator.check_schema(schema := pipeline_schema())
    return jsonschema.Draft7Validator(schema)


def test_the_reference_is_current():
    nodes = [
        n for n in registry.all_nodes() if n.function.__module__.startswith("graphvision_nodes.")
    ]
    page = (ROOT / "docs" / "nodes.md").read_text("utf-8")
    assert page == reference.markdown(nodes), "run: graphvision nodes --markdown > docs/nodes.md"


def test_a_plug_in_is_listed_and_described(plugin):
    assert "Lean an image over." in command("nodes", *plugin).partition("\nplug-in\n")[2]
    words = " ".join(command("nodes", "lean", *plugin).split())
    assert words.endswith(
        "Lean an image over. Ports image Image; required mask Mask; optional Parameters"
        " by number > 0; required How far, which takes two lines: to say."
        " side left or right; default left mode a or b; default a"
        " Gives Map. Runs in tiles, with a halo of 1."
    )


@pytest.mark.parametrize("path", PIPELINES, ids=lambda path: path.name)
def test_every_pipeline_fits_the_schema(validator, path):
    faults = validator.iter_errors(yaml.safe_load(path.read_bytes()))
    assert [f"{fault.json_path}: {fault.message}" for fault in faults] == []


@pytest.mark.parametrize(
    ("declaration", "valid"),
    [
        ("use: step_edge, image: a, prior: b, sigma: 1e-3", True),
        ("use: step_edge, image: a, prior: b, sigma: noise.level", True),
        ("use: step_edge, image: 'a[k=1]', prior: b, for: {sigma: [1, $s]}", True),
        ("use: extend_window, model: a, to: 5", True),
        ("use: ./other.yaml, anything: 1", True),
        ("use: sher1987, image: a, sigmas: [1]", True),
        ("use: sher1987, image: a, sigma: [1]", False),
        ("use: step_egde, image: a, prior: b, sigma: 1", False),
        ("use: step_edge, image: a, prior: b", False),
        ("use: step_edge, image: a, sigma: 1", False),
        ("use: step_edge, image: a, prior: b, sigma: -1", False),
        ("use: step_edge, image: a, prior: b, for: {sigma: [-1]}", False),
        ("use: step_edge, image: a, prior: b, sigma: 1, windwo: 5", False),
        ("use: step_edge, image: [a, b], prior: b, sigma: 1", False),
    ],
)
def test_the_schema_tells_right_from_wrong(validator, declaration, valid):
    text = f"nodes: {{n: {{{declaration}}}}}\noutputs: {{n: n}}"
    assert validator.is_valid(yaml.safe_load(text)) == valid


def test_the_schema_includes_plug_ins(plugin):
    validator = jsonschema.Draft7Validator(json.loads(command("schema", *plugin)))
    for side, valid in (("right", True), ("up", False)):
        declaration = {"use": "lean", "image": "a", "by": 1, "side": side}
        assert validator.is_valid({"nodes": {"n": declaration}, "outputs": {"n": "n"}}) == valid
