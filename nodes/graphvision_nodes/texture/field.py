"""What neighbouring crests say of each other: one mean-field step on a field of oriented lines."""

import numpy as np

from graphvision import Array, node, parallel_map
from graphvision_nodes.texture.crests import ANGLES, ORIENTATIONS, Crests, Cues

_LEVELS = range(2, 6)
_STEP = 1.5  # to a neighbour, in samples of its level
_DENSITY_FLOOR = 0.003
_FRAME = 12  # pixels from the frame, within which windows see their own mirror image


def _line_densities(crests: Crests) -> Array:
    """At the finest of `_LEVELS`: the belief in lines near each orientation, and then at any."""
    from graphvision_nodes.texture._pyramid import halved

    belief = (1 + np.exp(-crests.log_odds.clip(-30))) ** -2  # squared, so that clutter counts less
    lines = np.zeros((ORIENTATIONS, *crests.relief.shape), np.float32)
    lines[crests.turn, crests.y, crests.x] = belief
    lines = halved(halved(lines))
    near = lines / 2 + (np.roll(lines, 1, 0) + np.roll(lines, -1, 0)) / 4
    return np.concatenate([near, lines.mean(0)[None]])


@node
def field_cues(crests: Crests) -> Cues:
    """The log density of other lines around each crest, at four ranges.

    Lines that continue a crest support it. Parallel lines on its flanks mark it as texture.
    """
    from graphvision_nodes.texture._pyramid import halved, sampled

    densities = {2: _line_densities(crests)}
    for level in _LEVELS[1:]:
        densities[level] = halved(densities[level - 1])
    sin, cos = (_STEP * wave(ANGLES).astype(np.float32)[crests.turn] for wave in (np.sin, np.cos))
    any_turn = np.full_like(crests.turn, ORIENTATIONS)

    def at_range(level: int) -> dict[str, Array]:
        size = 2**level
        y, x = crests.y.astype(np.float32) / size, crests.x.astype(np.float32) / size

        def density(turn: Array, dy: Array | int = 0, dx: Array | int = 0) -> Array:
            found = sampled(densities[level][None], turn, y + dy, x + dx)[0]
            logs: Array = np.log(found * size + _DENSITY_FLOOR)
            return logs

        columns = {"aligned": density(crests.turn), "any": density(any_turn)}
        for name, dy, dx in [("ahead", -sin, cos), ("flank", cos, sin)]:
            pair = density(crests.turn, dy, dx), density(crests.turn, -dy, -dx)
            columns |= {f"{name}_less": np.minimum(*pair), f"{name}_more": np.maximum(*pair)}
        return {f"field/{size}/{name}": column for name, column in columns.items()}

    height, width = crests.relief.shape
    margin = np.min([crests.y, crests.x, height - 1 - crests.y, width - 1 - crests.x], axis=0)
    columns = {
        "crest/log_odds": crests.log_odds,
        "crest/margin": np.log1p(margin.clip(0, _FRAME), dtype=np.float32),
    }
    for part in parallel_map(at_range, _LEVELS):
        columns |= part
    return Cues(columns)
