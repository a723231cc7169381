"""Results do not depend on tile size or thread count, for any node."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphvision
from graphvision import RunOptions, registry
from graphvision.language.sources import shipped_pipelines
from graphvision.pipeline import through_film
from graphvision.runtime.films import takes_film
from graphvision.runtime.plan import plan
from graphvision.runtime.run import run
from scenes import disc, for_pipeline, loaded, noisy

SOURCES = {
    **shipped_pipelines(),
    **{p.name: p for p in Path(__file__).parent.glob("graphs/*.yaml")},
}
CLEAN = disc(96)[0][:83]
INPUTS = {"image": noisy(CLEAN, 8), "template": CLEAN[20:76, 20:76]}
INPUTS["regions"] = CLEAN.mean() < CLEAN


def every_value(name, options):
    pipeline = loaded(SOURCES[name])
    graph = pipeline.graph
    inputs = {
        graphvision.graph.Ref(key): kind.convert(
            for_pipeline(pipeline, INPUTS.get(key, INPUTS["image"]))
        )
        for key, kind in graph.inputs.items()
    }
    if 2 not in graph.dims or takes_film(graph):
        inputs = pipeline.bind(dict.fromkeys(graph.inputs, for_pipeline(pipeline, INPUTS["image"])))
    refs = [ref for instance in graph.instances.values() for ref in instance.outputs]
    if takes_film(graph):
        film = through_film(pipeline, refs, inputs, options)
        return {ref: film.at(ref, (1,)) for ref in refs}
    return dict(zip(refs, run(plan(graph, refs), inputs, options), strict=True))


@cache
def untiled(name):
    return every_value(name, RunOptions(threads=1, tile=10_000))


@pytest.mark.parametrize("name", SOURCES)
@settings(max_examples=3, deadline=None, derandomize=True, database=None)
@given(tile=st.integers(17, 70), threads=st.integers(1, 4))
def test_every_value_is_the_same(name, tile, threads):
    for ref, value in every_value(name, RunOptions(threads=threads, tile=tile)).items():
        ours, expected = np.asarray(value), np.asarray(untiled(name)[ref])
        for column in ours.dtype.names or [...]:
            np.testing.assert_array_equal(ours[column], expected[column], err_msg=str(ref))


def test_every_built_in_node_is_found_without_importing_the_others():
    built_in = (
        node for node in registry.all_nodes() if registry.is_built_in(node.function.__module__)
    )
    assert registry._built_in_homes() == {node.name: node.function.__module__ for node in built_in}


def test_every_built_in_node_is_covered():
    graphs = [loaded(path).graph for path in SOURCES.values()]
    used = {instance.node.name for graph in graphs for instance in graph.instances.values()}
    nodes = [node for by_module in registry._by_name.values() for node in by_module.values()]
    built_in = {n.name for n in nodes if n.function.__module__.startswith("graphvision_nodes.")}
    assert not registry.discover()
    assert built_in - used == set()
