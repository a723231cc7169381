"""The weights of gathered models, as users write them: in a list, by source or by axis value."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from graphvision.errors import unknown
from graphvision.language.sweeps import Axes, DeclarationError, Point, label_on
from graphvision.language.syntax import Entries, Items, Syntax, listed, plain
from graphvision.parameters import NonNegativeFloat


class Factor(NamedTuple):
    """One stated weight, which is a number or a wire, and the models that it multiplies."""

    stated_as: str
    value: Syntax
    members: list[int]


def leaves(stated: Syntax) -> Iterator[Syntax]:
    """Each number or name among the weights."""
    if isinstance(stated, Entries | Items):
        parts = (
            stated.items
            if isinstance(stated, Items)
            else [e.value for e in stated.entries.values()]
        )
        for part in parts:
            yield from leaves(part)
    else:
        yield stated


def factors(stated: Syntax, gathered: Sequence[tuple[str, Point]], axes: Axes) -> Iterator[Factor]:
    """Match the weights to the models, each of which is a source at a point of its sweep."""
    if not isinstance(stated, Entries):
        if len(values := listed(stated)) != len(gathered):
            message = f"{len(values)} weights for {len(gathered)} models"
            raise DeclarationError(stated.position, message)
        yield from (Factor(str(i), value, [i]) for i, value in enumerate(values))
        return
    sources = [source for source, _ in gathered]
    for name, entry in stated.entries.items():
        if isinstance(entry.value, Entries):
            for text, item in entry.value.entries.items():
                label = label_on(axes, name, text, item.key.position)
                members = [i for i, (_, point) in enumerate(gathered) if point.get(name) == label]
                yield Factor(f"{name}.{label}", item.value, members)
        elif name in sources:
            yield Factor(name, entry.value, [i for i, each in enumerate(sources) if each == name])
        elif name in axes:
            message = f"give the weights along an axis by value, as in {name}: {{VALUE: WEIGHT}}"
            raise DeclarationError(entry.key.position, message)
        else:
            known = [*dict.fromkeys(sources), *axes]
            raise DeclarationError(entry.key.position, unknown("source", name, known))


def number(value: Syntax) -> float:
    try:
        weight: float = TypeAdapter(NonNegativeFloat).validate_python(plain(value))
    except ValidationError:
        message = "a weight is a number from 0 up, or the name of a node that gives one"
        raise DeclarationError(value.position, message) from None
    return weight
