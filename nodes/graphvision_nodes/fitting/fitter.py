"""Fitting a whole pipeline: each node that declares a `Fit`, in dependency order."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from graphvision import Fittable, InputError, Pipeline, RunOptions, WeightsFile, write_atomically
from graphvision_nodes.fitting.budget import Budget
from graphvision_nodes.fitting.examples import Example
from graphvision_nodes.fitting.holding_out import hold_out
from graphvision_nodes.fitting.job import Job, inputs_for
from graphvision_nodes.fitting.scoring import Measure, measures, no_better_than_chance, scores
from graphvision_nodes.fitting.sources import checked, chosen_nodes, needs_labels, read_folder
from graphvision_nodes.fitting.tuning import tune

Source: TypeAlias = str | PathLike[str] | Sequence[Example]
Progress: TypeAlias = Callable[[str, float, str], None]

_GUESSED_FROM = 8  # training examples, which tell how common each label is


@dataclass(frozen=True)
class FitResult:
    """What `fit` made.

    Attributes:
        before: Each measure on the held-out examples, such as "F of regions". Empty if the
            pipeline could not run before it was fitted.
        after: The same measures with the fitted `weights`.
        fitted: The nodes whose values changed. Empty if none gave better held-out scores.
        interrupted: Whether Ctrl-C ended the fit early.
    """

    weights: WeightsFile
    before: Mapping[str, float]
    after: Mapping[str, float]
    fitted: tuple[str, ...]
    held_out: tuple[str, ...]
    interrupted: bool

    def save(self, path: str | PathLike[str]) -> None:
        """Write the file that a pipeline's `weights` param takes."""
        write_atomically(Path(path), self.weights.to_bytes())


def _is_complete(pipeline: Fittable) -> bool:
    instances = pipeline.graph.instances.values()
    return all(each.node.parameters.keys() <= each.parameters.keys() for each in instances)


def _scores(
    pipeline: Fittable, wanted: Sequence[Measure], examples: Sequence[Example]
) -> dict[Measure, float]:
    cases = ((example, inputs_for(pipeline, example)) for example in examples)
    return dict(zip(wanted, scores(pipeline, wanted, cases), strict=True)) if wanted else {}


def _held_out_scores(pipeline: Fittable, examples: Sequence[Example]) -> dict[Measure, float]:
    if not examples or not _is_complete(pipeline):
        return {}
    return _scores(pipeline, measures(pipeline, pipeline.graph.outputs), examples)


def _scores_of_evidence(
    pipeline: Fittable, examples: Sequence[Example]
) -> tuple[Fittable, dict[Measure, float]]:
    """The pipeline with each trained network for an output, and their log losses."""
    trained = [node for node, values in pipeline.values.items() if {"model", "prior"} <= {*values}]
    outputs = {node: pipeline.graph.instances[node].outputs[0] for node in trained}
    pipeline = replace(pipeline, graph=replace(pipeline.graph, outputs=outputs))
    return pipeline, _scores(pipeline, [Measure(node, "log loss") for node in trained], examples)


def _check_learning(
    pipeline: Fittable,
    found: Mapping[Measure, float],
    training: Sequence[Example],
    held_out: Sequence[Example],
) -> None:
    if not found:  # no output can be scored, so the evidence of the fitted nodes is
        pipeline, found = _scores_of_evidence(pipeline, held_out)
    if why := no_better_than_chance(pipeline, found, training[:_GUESSED_FROM], held_out):
        raise InputError(
            f"the fit has learned nothing, so it gives no weights. On the held-out examples {why}."
            " Check that the labels belong to their images, label more, or allow more time"
        )


def _for_outputs(pipeline: Fittable, names: Sequence[str]) -> Fittable:
    outputs = pipeline.graph.outputs
    for name in set(names) - outputs.keys():
        raise InputError(
            f"{pipeline.name} has no output {name!r}; choose from {', '.join(outputs)}"
        )
    graph = replace(pipeline.graph, outputs={name: outputs[name] for name in names})
    return replace(pipeline, graph=graph)


def _to_fit(pipeline: Fittable, only: Sequence[str]) -> list[str]:
    """The chosen nodes, less those that would be tuned on evidence that has seen their labels."""
    nodes = chosen_nodes(pipeline, only)
    seen = {n for node in nodes if pipeline.nodes[node].uses_all for n in pipeline.after(node)}
    return [node for node in nodes if pipeline.nodes[node].fitter or node not in seen]


def _fit_nodes(
    job: Job, nodes: Sequence[str], deadline: float, progress: Progress
) -> tuple[Fittable, bool]:
    """The job's pipeline with these nodes fitted in turn, and whether Ctrl-C ended that early."""
    current = job.pipeline
    with suppress(KeyboardInterrupt):
        for index, node in enumerate(nodes):
            efforts = [current.nodes[each].effort for each in nodes[index:]]
            seconds = (deadline - time.monotonic()) * efforts[0] / sum(efforts)
            budget = Budget(seconds, job.budget.steps, partial(progress, node))
            own = replace(job, pipeline=current, node=node, budget=budget)
            for values in _fitter(current, node)(own):
                current = current.updated(node, values)
            progress(node, 1.0, budget.latest_note)
        return current, False
    return current, True


def fit(
    pipeline: str | PathLike[str] | Pipeline | Fittable,
    *sources: Source,
    minutes: float = 8.0,
    steps: int | None = None,
    seed: int = 0,
    rate: float = 1.0,
    only: Sequence[str] = (),
    outputs: Sequence[str] = (),
    about: str = "",
    options: RunOptions | None = None,
    progress: Progress = lambda node, share, note: None,
) -> FitResult:
    """Fit a pipeline to labelled examples, starting from the weights that it has.

    Some examples are held out. If a score on them gets worse and none better, the starting weights
    are kept.
    Ctrl-C ends the fit, and the best weights so far are returned.

    Args:
        pipeline: A shipped name, a YAML file or a loaded pipeline.
        minutes: The time limit for all nodes together.
        steps: A limit on each node's training steps or trials. A fit that ends by this limit
            and not by the clock repeats exactly.
        seed: The random seed for holding out, augmenting and initialising networks.
        rate: A factor on the networks' learning rate. A small one keeps more of what they know.
        only: The nodes to fit; all that can be, unless stated.
        outputs: The outputs to fit for and to score; all, unless stated.
        about: A note on the data, such as its credit, to keep in the weights file.
        options: The options for running the pipeline.
        progress: Called with the node, the share of its work that is done, and a note.
        sources: Labelled folders, or sequences of examples. Each source is used equally often.

    Raises:
        InputError: If the result is no better than chance on the held-out examples.
    """
    deadline = time.monotonic() + 60 * minutes
    start = pipeline if isinstance(pipeline, Fittable) else Fittable.load(pipeline)
    start = replace(start, options=options or start.options)
    start = _for_outputs(start, outputs) if outputs else start
    nodes = _to_fit(start, only)
    read = [read_folder(start, s, only) if isinstance(s, str | PathLike) else s for s in sources]
    if not read or not all(read):
        raise InputError("there are no examples to fit on")
    if {_fitter(start, node) for node in nodes} == {tune} and not measures(
        start, start.graph.outputs
    ):
        raise InputError(
            f"no output of {start.name} can be scored; it needs a Posterior, or one that is named"
            " `probability`, `edges`, `regions`, `spots` or `classes`"
        )
    if needs_labels(start, only):
        read = checked(start, read)
        training, held_out = hold_out(read, seed)
    else:
        training, held_out = [example for source in read for example in source], []
    began = time.monotonic()
    before = _held_out_scores(start, held_out)
    deadline -= time.monotonic() - began  # reserve as long for the final scoring
    job = Job(start, nodes[0], training, held_out, Budget(0, steps), seed, rate)
    again = [node for node in nodes if held_out and start.nodes[node].uses_all]
    halfway = (time.monotonic() + deadline) / 2
    current, interrupted = _fit_nodes(job, nodes, halfway if again else deadline, progress)
    after: dict[Measure, float] = {}
    with suppress(KeyboardInterrupt):
        after = _held_out_scores(current, held_out)
    gains = [m.loss(before[m]) - m.loss(after[m]) for m in after if m in before]
    if any(gains) and max(gains) <= 0:
        current, after = start, before
    if held_out and not interrupted:
        _check_learning(current, after, training, held_out)
        if again and current is not start:
            every = [example for source in read for example in source]
            job = replace(job, pipeline=current, training=every)
            current, interrupted = _fit_nodes(job, again, deadline, progress)
    was, now = [
        {str(measure): score for measure, score in each.items()} for each in (before, after)
    ]
    record = {
        "about": about,
        "examples": [{"count": len(source), "first": source[0].name} for source in read],
        "nodes": list(current.values),
        "seed": seed,
        "held_out_scores": {"before": was, "after": now},
        "graphvision": version("graphvision"),
    }
    names = tuple(example.name for example in held_out)
    return FitResult(current.weights(record), was, now, tuple(current.values), names, interrupted)


def _fitter(pipeline: Fittable, node: str) -> Callable[[Job], Any]:
    try:
        return pipeline.fitter(node) or tune
    except ModuleNotFoundError as error:
        raise InputError(
            f"fitting {node} needs {error.name}; install graphvision with the extra `fit`"
        ) from None
