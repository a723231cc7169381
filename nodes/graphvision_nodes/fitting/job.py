"""What a node's fitter is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphvision import Fittable, Image, InputError, Labels
from graphvision_nodes.detectors.learned.specialists import Specialist
from graphvision_nodes.fitting.budget import Budget
from graphvision_nodes.fitting.examples import BODY, Example

_VOTERS = 8


def inputs_for(pipeline: Fittable, example: Example) -> dict[Any, Any]:
    """The example's image as the pipeline's first input."""
    name, kind = next(iter(pipeline.graph.inputs.items()), ("", object))
    if not issubclass(kind, Image):
        raise InputError(f"to be fitted, {pipeline.name} needs an Image for its first input")
    if example.image.dims not in pipeline.graph.dims:
        wanted = "z-stacks" if example.image.dims == 2 else "single planes"
        raise InputError(f"{pipeline.name} is fitted on {wanted}, which {example.name} is not")
    if BODY in pipeline.graph.inputs.keys() - example.inputs.keys():
        raise InputError(f"{pipeline.name} needs the cells' bodies too, as {BODY}/{example.name}")
    further = {key: value for key, value in example.inputs.items() if key in pipeline.graph.inputs}
    return pipeline.bind(**{name: example.image}, **further)


@dataclass(frozen=True)
class Job:
    """The fitting of one node. The nodes before it have been fitted already.

    A fitter is a generator. It yields the values of the node's parameters each time that it has
    better ones, and the last ones are kept, even when the user interrupts it. A fitter that works
    in steps calls `budget.step()` after each, and stops when `budget.is_spent`.

    Attributes:
        node: The node's name in the pipeline.
        training: Shuffled examples to fit on. Drawn ones are made as they are asked for.
        held_out: Examples to check on. There are none when no labels are needed.
        rate: A factor on a network's learning rate.
    """

    pipeline: Fittable
    node: str
    training: Sequence[Example]
    held_out: Sequence[Example]
    budget: Budget
    seed: int
    rate: float = 1.0

    @property
    def values(self) -> dict[str, Any]:
        """The present value of each parameter to fit; None where there is none yet."""
        return self.pipeline.free(self.node)

    @property
    def labels(self) -> Labels:
        """The labels of the node's result."""
        if labels := self.pipeline.labels(self.node):
            return labels
        raise InputError(f"the labels of {self.node} are not known before the run")

    def arguments(self, example: Example) -> dict[str, Any]:
        """What the node is called with for this example: its ports and parameters by name."""
        return self.pipeline.arguments(self.node, inputs_for(self.pipeline, example))

    def at_each_point(self, example: Example) -> list[dict[str, Any]]:
        """The `arguments` at each point of a sweep whose points share their values."""
        points = self.pipeline.points(self.node)
        return self.pipeline.arguments_of(points, inputs_for(self.pipeline, example))

    def starting_values(self, role: str, *names: str) -> dict[str, Any]:
        """`values`, with those `names` from the specialist that the first examples choose, if any.

        Args:
            role: The node's name in the specialist's weights.
        """
        values = self.values
        if "specialist" not in self.pipeline.graph.instances[self.node].ports:
            return values
        voters = (self.training or self.held_out)[:_VOTERS]
        votes = [self.arguments(example)["specialist"].votes for example in voters]
        chosen = Specialist(np.mean(votes, 0))
        return {**values, **chosen.instead_of(role, {name: values[name] for name in names})}

    def some(self, pixels: int) -> list[Example]:
        """The first training examples, up to about this many pixels in all."""
        chosen: dict[Example, None] = {}
        for example in self.training:
            if pixels <= 0:
                break
            pixels -= 0 if example in chosen else example.image.channels[0].size
            chosen[example] = None
        return list(chosen)
