"""Which image each likelihood is a density of, so that only models of one image are compared."""

import pickle
from collections.abc import Mapping

from graphvision.graph import Instance, Ref
from graphvision.tensors.evidence import Likelihood
from graphvision.tensors.image import Image


class Origins:
    """Follows images into likelihoods, through instances that are added in dependency order."""

    def __init__(self) -> None:
        self._instances: dict[str, Instance] = {}
        self._images: dict[Ref, tuple[Ref, ...]] = {}
        self._equal: dict[tuple[str, str], bool] = {}

    def add(self, instance: Instance, types: Mapping[Ref, type]) -> str | None:
        """Record which image the instance models. Return a message if it compares two images."""
        self._instances[instance.name] = instance
        models: list[Ref] = []
        images: list[Ref] = []
        for name, refs in instance.ports.items():
            if instance.node.ports[name].types == (Likelihood,):
                models += [ref for ref in refs if ref in self._images]
            images += [ref for ref in refs if issubclass(types.get(ref, object), Image)]
        if seen := self._images[models[0]] if models else tuple(images):
            made = (ref for ref in instance.outputs if issubclass(types[ref], Likelihood))
            self._images |= dict.fromkeys(made, seen)
        for other in models if instance.node.compares else ():
            theirs = self._images[other]
            if len(seen) != len(theirs) or not all(map(self._same, seen, theirs)):
                return (
                    f"{models[0]} is a model of {' and '.join(map(str, seen))}, but {other} of"
                    f" {' and '.join(map(str, theirs))}. Densities of different images cannot be"
                    " compared; give the models one image, or multiply them with pool_evidence"
                )
        return None

    def _same(self, one: Ref, other: Ref) -> bool:
        """Whether two values are one, or are made in the same way from the same values."""
        if one == other:
            return True
        first, second = self._instances.get(one.source), self._instances.get(other.source)
        if not (first and second and one.output == other.output and first.node is second.node):
            return False
        if (pair := (one.source, other.source)) not in self._equal:
            reads = [sorted(each.reads()) for each in (first, second)]
            self._equal[pair] = (
                _stated(first) == _stated(second)
                and [key for key, _ in reads[0]] == [key for key, _ in reads[1]]
                and all(self._same(a, b) for (_, a), (_, b) in zip(*reads, strict=True))
            )
        return self._equal[pair]


def _stated(instance: Instance) -> dict[str, bytes]:
    values = instance.parameters.items()
    return {name: pickle.dumps(value) for name, value in values if not isinstance(value, Ref)}
