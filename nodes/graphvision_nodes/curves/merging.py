"""Joining the stretches that lie on one line or one circle."""

from typing import NamedTuple

import numpy as np

from graphvision import Array, PositiveFloat, node
from graphvision_nodes.curves.contours import Contours
from graphvision_nodes.curves.least_squares import (
    BULGE_PER_SCATTER,
    MAX_WAVINESS,
    Groups,
    Stretches,
    bulge,
)

# Stretches join if they fit together within the tolerance, or at most this many times worse than
# they fit apart. So the arcs of a worn coin join, and two clean arcs a pixel apart do not.
_ROUGHNESS_FACTOR = 8
_RING_ROUGHNESS_FACTOR = 18  # for arcs that go most of the way round
_RING = 0.75  # of a circumference
_FRAGMENTS_FACTOR = 4  # how much better arcs from several curves must fit, unless they form a ring
_MAX_LINE_GAP = 20  # pixels of burr or notch between two parts of a line
_SAMPLES = 8  # points that stand for a stretch while circles are sought
_GROWTH_ROUNDS = 3
_PARALLEL = 0.85  # the least mean cosine between a stretch's normals and a circle's
_STRAIGHTER = 6  # an arc's bulge is 3.4 times its RMS distance from its line
_MAX_SIDES = 0.4  # the share of a rough circle's length that may be straight
_MIN_SEED_ANGLE = 0.4  # radians; a shorter arc does not determine its circle


class _Pieces(NamedTuple):
    """Stretches, each reduced to a few points: `places` and `normals` are (pieces, _SAMPLES)."""

    places: Array
    normals: Array
    length: Array
    line_rms: Array  # the RMS distance from its own line
    roughness: Array  # the RMS distance from the lines and arcs that it was joined from
    allowed: Array  # the RMS distance that the tolerance and its noise allow


class _Joint(Groups):
    """Groups of pieces, fitted together. Each piece counts by its length."""

    def __init__(self, pieces: _Pieces, group: Array, member: Array, count: int) -> None:
        def each(values: Array) -> Array:
            return np.repeat(values, _SAMPLES)

        super().__init__(
            pieces.places[member].ravel(), each(pieces.length[member]), each(group), count
        )
        self.length = self.total / _SAMPLES
        squares = self.sums(each(pieces.roughness[member] ** 2), each(pieces.allowed[member] ** 2))
        self.roughness, self.allowed = np.sqrt(squares / self.total)


@node
def merge_stretches(contours: Contours, *, tolerance: PositiveFloat = 0.3) -> Contours:
    """Gives one `stretch` number to the parts of one line, and to the arcs of one circle.

    The parts of a line follow each other on a curve. The arcs of a circle may lie on any curves.
    Rough stretches are allowed to fit worse than clean ones.

    Args:
        contours: Curves divided into stretches, from `mark_corners`.
        tolerance: The RMS distance in pixels, beyond noise, that clean stretches may lie from their
            joint fit.
    """
    stretches = Stretches(contours)
    if not stretches.count:
        return contours
    roughness = np.zeros(len(contours))  # kept for each point, as stretches change
    roughness[stretches.rows] = np.minimum(
        stretches.rms(stretches.line().residual), stretches.rms(stretches.circle(1).residual)
    )[stretches.group]
    for join in _join_lines, _join_arcs:
        while groups := join(
            contours, stretches, _pieces(contours, stretches, roughness, tolerance)
        ):
            representative = _representatives(groups, stretches.count)
            stretch = contours["stretch"].copy()
            stretch[stretches.rows] = stretch[stretches.first[representative[stretches.group]]]
            contours = contours.with_stretches(stretch)
            stretches = Stretches(contours)
    return contours


def _join_lines(contours: Contours, stretches: Stretches, pieces: _Pieces) -> list[Array]:
    """The pairs of consecutive stretches that lie on one line, the closest fit first."""
    straight = pieces.line_rms < np.maximum(pieces.allowed, _ROUGHNESS_FACTOR * pieces.roughness)
    long = pieces.length > _MAX_LINE_GAP * stretches.pixel  # too long to be part of a burr
    pairs = np.concatenate([_consecutive(contours, stretches, straight & k) for k in (True, long)])
    joint = _Joint(pieces, np.arange(pairs.size) // 2, pairs.ravel(), len(pairs))
    misfit = np.sqrt((joint.line().residual.reshape(-1, 2, _SAMPLES) ** 2).mean(2)).max(1)
    wavy = np.minimum(_ROUGHNESS_FACTOR * joint.roughness, MAX_WAVINESS * joint.length)
    facing = pieces.normals[pairs].sum(2)
    good = misfit < np.maximum(joint.allowed, wavy)
    good &= (facing[:, 0] * facing[:, 1].conj()).real > 0
    return list(pairs[good][np.argsort(misfit[good])])


def _consecutive(contours: Contours, stretches: Stretches, chosen: Array) -> Array:
    """The pairs of chosen stretches that follow each other closely along a curve."""
    points = np.flatnonzero(chosen[stretches.group])
    curve = contours["curve"][stretches.rows[points]]
    # The last point of each curve is followed by its first, which is near only on a ring.
    following = np.where(
        np.diff(curve, append=-1), points[np.searchsorted(curve, curve)], np.roll(points, -1)
    )
    gap = abs(stretches.place[following] - stretches.place[points])
    pairs = stretches.group[np.c_[points, following][gap < _MAX_LINE_GAP * stretches.pixel]]
    return np.asarray(pairs[pairs[:, 0] != pairs[:, 1]])


def _join_arcs(contours: Contours, stretches: Stretches, pieces: _Pieces) -> list[Array]:
    """The groups of stretches that lie on one circle, the longest first.

    Each stretch, and each whole curve, seeds a circle. The circle gathers the stretches that lie
    along it and is fitted again, a few times over.
    """
    all_stretches = np.arange(stretches.count)
    curve = np.unique(contours["curve"][stretches.first], return_inverse=True)[1]
    seed, member = (
        np.r_[all_stretches, stretches.count + curve],
        np.r_[all_stretches, all_stretches],
    )
    for rounds_left in range(_GROWTH_ROUNDS, -1, -1):
        seeds, first, seed = np.unique(seed, return_index=True, return_inverse=True)
        joint = _Joint(pieces, seed, member, len(seeds))
        centre, radius, _, residual = joint.circle(2)
        rms = np.sqrt(joint.sums(residual**2)[0] / joint.total)
        if rounds_left:
            rough = _RING_ROUGHNESS_FACTOR * joint.roughness
            rough = np.minimum(rough, 2 * radius / BULGE_PER_SCATTER)
            if rounds_left == 1:  # drop outlying pieces
                rough = np.minimum(rough, 1.5 * rms)
            band = 2 * np.maximum(joint.allowed, rough)
            live = np.flatnonzero((joint.length > _MIN_SEED_ANGLE * radius) & (radius > 2 * band))
            seed, member = _along_circles(pieces, centre[live], radius[live], band[live])

    share = joint.length / (2 * np.pi * radius.clip(1e-30))
    factor = np.interp(share, [0.5, _RING], [_ROUGHNESS_FACTOR, _RING_ROUGHNESS_FACTOR])
    # A polygon must not count as a rough circle. Its sides are much straighter than arcs.
    straight = bulge(radius[seed], pieces.length[member]) > _STRAIGHTER * pieces.line_rms[member]
    sides = np.bincount(seed, straight * pieces.length[member], len(seeds)) / joint.length
    good = rms < np.maximum(joint.allowed, factor * joint.roughness * (sides < _MAX_SIDES))
    # In texture, a few fragments of different curves lie on some circle by chance.
    fragments = (share < _RING) & (
        np.bincount(seed, curve[member] != curve[member[first]][seed]) > 0
    )
    good &= (
        rms * np.where(fragments, _FRAGMENTS_FACTOR, 1)
        < bulge(radius, joint.length) / BULGE_PER_SCATTER
    )
    members = np.split(member, np.flatnonzero(np.diff(seed)) + 1)
    chosen = np.flatnonzero(good & (np.bincount(seed, minlength=len(seeds)) > 1))
    return [members[k] for k in chosen[np.argsort(-joint.length[chosen])]]


def _along_circles(
    pieces: _Pieces, centre: Array, radius: Array, band: Array
) -> tuple[Array, Array]:
    """Pairs of a circle and a piece that runs along it within `band`, in order of circle."""
    from scipy.spatial import KDTree

    tree = KDTree(pieces.places[:, _SAMPLES // 2, None].copy().view(float))
    around = tree.query_ball_point(centre[:, None].view(float), radius + 2 * band)
    circle = np.repeat(np.arange(len(centre)), [len(found) for found in around])
    piece = np.concatenate([[], *around]).astype(int)
    near = abs(pieces.places[piece, _SAMPLES // 2] - centre[circle]) > (radius - 2 * band)[circle]
    circle, piece = circle[near], piece[near]

    arm, length = pieces.places[piece] - centre[circle, None], pieces.length[piece]
    misfit = np.sqrt(((abs(arm) - radius[circle, None]) ** 2).mean(1))
    facing = (pieces.normals[piece] * arm.conj()).real.mean(1) / radius[circle]
    # A flat on a shaft is near the circle, but clearly too straight to be part of it.
    flat = bulge(radius[circle], length) > BULGE_PER_SCATTER * pieces.line_rms[piece]
    kept = (misfit < band[circle]) & (abs(facing) > _PARALLEL) & ~flat

    # Take the nearest pieces up to one circumference, to keep a thin ring's two sides apart.
    order = np.flatnonzero(kept)[np.lexsort((misfit[kept], circle[kept]))]
    circle, piece, length = circle[order], piece[order], length[order]
    before = length.cumsum() - length
    taken = before - before[np.searchsorted(circle, circle)]
    kept = taken + length / 2 < 2 * np.pi * radius[circle]
    return circle[kept], piece[kept]


def _pieces(
    contours: Contours, stretches: Stretches, roughness: Array, tolerance: float
) -> _Pieces:
    sizes = np.bincount(stretches.group)
    steps = (sizes[:, None] * (np.arange(_SAMPLES) + 0.5) / _SAMPLES).astype(int)
    order = np.argsort(stretches.group, kind="stable")
    points = order[(sizes.cumsum() - sizes)[:, None] + steps]
    rows = stretches.rows[points]
    return _Pieces(
        stretches.place[points],
        contours["normal_x"][rows] + 1j * contours["normal_y"][rows],
        stretches.length,
        stretches.rms(stretches.line().residual),
        stretches.rms(roughness[stretches.rows]),
        stretches.allowed_rms(tolerance),
    )


def _representatives(groups: list[Array], count: int) -> Array:
    """The stretch that each one joins. A group that overlaps an earlier one is skipped."""
    representative, taken = np.arange(count), np.zeros(count, bool)
    for members in groups:
        if not taken[members].any():
            representative[members], taken[members] = members[0], True
    return representative
