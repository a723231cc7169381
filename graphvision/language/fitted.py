"""Fill the parameters of nodes from the weights files that pipelines name."""

import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from graphvision.errors import InputError, Problem, unknown
from graphvision.language import sources
from graphvision.language.drafts import Draft, Expansion, Fitted, NamedWeights
from graphvision.language.syntax import Scalar, axis_label
from graphvision.language.weights_file import (
    FittedNode,
    WeightsFile,
    shipped_files,
    shipped_weights,
)
from graphvision.node_type import resolve
from graphvision.parameters import Supplied


def fill_weights(expansion: Expansion, problems: list[Problem]) -> Expansion:
    """Give each draft its fitted values. An outer pipeline's file overrides an inner one's."""
    drafts = list(expansion.drafts)
    for named in reversed(expansion.weights):
        try:
            if weights := read_weights(named, drafts):
                drafts = [_filled(draft, named, weights) for draft in drafts]
        except InputError as error:
            problems.append(Problem(named.value.position, f"weights: {error}"))
    return replace(expansion, drafts=drafts)


def require_fitted(expansion: Expansion, problems: list[Problem]) -> Expansion:
    """Report the parameters that have no default and were neither stated nor fitted."""
    for draft in () if problems else expansion.drafts:
        for name in draft.node.fit.parameters if draft.node.fit else ():
            is_given = name in draft.arguments or name in draft.fitted
            if draft.node.parameters[name].required and not is_given:
                message = (
                    f"node {draft.path[-1]!r} needs {name!r}: state it, or run `graphvision fit`"
                    " and set `weights` to its file"
                )
                problems.append(Problem(draft.position, message))
    return expansion


def _is_shipped(named: NamedWeights) -> bool:
    return isinstance(named.value, Scalar) and named.value.text in shipped_files()


def _read(named: NamedWeights, drafts: Sequence[Draft]) -> WeightsFile | None:
    """The file that a `weights` param names: a shipped name, or a path."""
    value = named.value
    if not isinstance(value, Scalar):
        raise InputError("this takes one file, which `graphvision fit` wrote")
    if value.is_null:
        return None
    if _is_shipped(named):
        return shipped_weights(value.text)
    path = value.position.folder / Path(value.text).expanduser()
    if not path.is_file():
        if sources.looks_like_path(value.text):
            raise InputError(f"there is no file {str(path)!r}")
        raise InputError(unknown("shipped weights", value.text, shipped_files()))
    if not zipfile.is_zipfile(path):
        for draft in drafts:
            if draft.name.startswith(named.prefix) and draft.node.fit and draft.node.fit.older:
                older: WeightsFile = resolve(draft.node.fit.older)(path)
                return older
    return WeightsFile.read(path)


def read_weights(named: NamedWeights, drafts: Sequence[Draft]) -> WeightsFile | None:
    """The entries of the named file, for this pipeline or for the one within it that they suit."""
    weights = _read(named, drafts)
    # A user's copy of a shipped pipeline may drop or replace any of its nodes.
    if not weights or (_is_shipped(named) and named.value.position.line):
        return weights
    own = sources.shipped_folder() / f"{weights.pipeline}.yaml"
    if _file_of(named, drafts) == own and weights.pipeline in shipped_files():
        # The pipeline may have gained nodes since the file was fitted.
        plain = {d.node.name for d in drafts if d.node.fit and not d.node.fit.inherited}
        shipped = shipped_weights(weights.pipeline).nodes
        gained = {name: entry for name, entry in shipped.items() if entry.use not in plain}
        weights = replace(weights, nodes={**gained, **weights.nodes})
    if _suits(weights, named, drafts):
        _warn_of_unused(weights, named, drafts)
        return weights
    suited = [inner for inner in _within(named, drafts) if _suits(weights, inner, drafts)]
    if len(suited) == 1:
        _warn_of_unused(weights, suited[0], drafts)
        return _moved(weights, suited[0], drafts, suited[0].prefix.removeprefix(named.prefix))
    fitted_for = f"these were fitted for the pipeline {weights.pipeline!r}"
    if suited:
        settings = (f"--set {inner.prefix.replace('/', '.')}weights=FILE" for inner in suited)
        raise InputError(
            f"{fitted_for}, which this one uses in several places; say {' or '.join(settings)}"
        )
    key = min(_unused(weights, named, drafts))
    raise InputError(
        f"{fitted_for}; this one has no node {key!r} that uses {weights.nodes[key].use}"
    )


def _keys(weights: WeightsFile, named: NamedWeights, draft: Draft) -> list[str]:
    """The draft's entries. A name without the point of a sweep stands for all its points."""
    if not draft.name.startswith(named.prefix):
        return []
    keys = "/".join(draft.path[named.depth :]), draft.name.removeprefix(named.prefix)
    return [
        key for key in keys if key in weights.nodes and weights.nodes[key].use == draft.node.name
    ]


def _unused(weights: WeightsFile, named: NamedWeights, drafts: Sequence[Draft]) -> set[str]:
    return weights.nodes.keys() - {key for draft in drafts for key in _keys(weights, named, draft)}


def _file_of(named: NamedWeights, drafts: Sequence[Draft]) -> Path:
    """The YAML file of the pipeline that takes these weights, if it has a node of its own."""
    own = (d for d in drafts if d.name.startswith(named.prefix) and len(d.path) == named.depth + 1)
    return next((d.position.folder / Path(d.position.source).name for d in own), Path())


def _suits(weights: WeightsFile, named: NamedWeights, drafts: Sequence[Draft]) -> bool:
    """Whether all entries apply, or some do and the pipeline has lost the others' nodes."""
    unused = _unused(weights, named, drafts)
    is_same = _file_of(named, drafts).stem == weights.pipeline
    return not unused or (is_same and len(unused) < len(weights.nodes))


def _warn_of_unused(weights: WeightsFile, named: NamedWeights, drafts: Sequence[Draft]) -> None:
    """A user may have renamed a node. One that has left a shipped pipeline is not missed."""
    unused = _unused(weights, named, drafts)
    if unused and _file_of(named, drafts).parent != sources.shipped_folder():
        names = ", ".join(map(repr, sorted(unused)))
        warnings.warn(f"{weights.pipeline} has no node for the weights of {names}", stacklevel=1)


def _within(named: NamedWeights, drafts: Sequence[Draft]) -> list[NamedWeights]:
    """The pipelines that are nested in this one, at any depth."""
    paths = (d.path[:end] for d in drafts for end in range(named.depth + 1, len(d.path)))
    inner = (NamedWeights(named.value, "/".join(p) + "/", len(p)) for p in dict.fromkeys(paths))
    return [each for each in inner if each.prefix.startswith(named.prefix)]


def _moved(
    weights: WeightsFile, inner: NamedWeights, drafts: Sequence[Draft], prefix: str
) -> WeightsFile:
    """The file of a nested pipeline, with its nodes named as the outer one names them."""
    nodes = {}
    for draft in drafts:
        for key in _keys(weights, inner, draft):
            values = dict(weights.nodes[key].values)
            for name, value in values.items():
                if _is_by_source(draft, name, value):
                    values[name] = {prefix + source: each for source, each in value.items()}
            nodes[prefix + key] = replace(weights.nodes[key], values=values)
    return replace(weights, nodes=nodes)


def _filled(draft: Draft, named: NamedWeights, weights: WeightsFile) -> Draft:
    fitted = {
        name: Fitted(value, named.value.position)
        for key in _keys(weights, named, draft)
        for name, value in _values(draft, weights.nodes[key], named.prefix)
    }
    return replace(draft, fitted={**draft.fitted, **fitted}) if fitted else draft


def _is_by_source(draft: Draft, name: str, value: Any) -> bool:
    parameter = draft.node.parameters.get(name)
    return bool(parameter and parameter.supplied is Supplied.WEIGHTS) and isinstance(value, Mapping)


def gathered_sources(draft: Draft, prefix: str = "") -> list[str]:
    """The names under which a file keeps the weight of each gathered input."""
    port = next(name for name, port in draft.node.ports.items() if port.gathers)
    return [str(wire.ref).removeprefix(prefix) for wire in draft.ports.get(port, ())]


def _values(draft: Draft, entry: FittedNode, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in entry.values.items():
        if name not in draft.node.parameters:
            raise InputError(f"{entry.use} has no parameter {name!r}; fit the pipeline again")
        if name in draft.arguments and axis_label(draft.arguments[name]) != entry.replaces.get(
            name
        ):
            continue
        if _is_by_source(draft, name, value):
            value = [value.get(source, 1.0) for source in gathered_sources(draft, prefix)]
        yield name, value.tolist() if isinstance(value, np.ndarray) else value
