"""Telling an object that is partly hidden from a look-alike, by where their greys differ.

The samples that disagree with the template form patches. A patch is excused if something that
lies over or behind the object explains it. The others are marks that the template lacks, or marks
of the template that are missing. Lengths are in samples of the appearance's grid.
"""

import numpy as np

from graphvision import Array
from graphvision_nodes.matching.appearance import Appearance
from graphvision_nodes.matching.residuals import Residual
from graphvision_nodes.ops.borders import grown

_NEGLIGIBLE = 0.2  # marks
_MISSING_EDGE = 2.0  # the weight of a patch in which an edge of the template is missing
_SHARP = 0.25  # the least slope of a mark's edge, in thresholds a sample
_FINE_DETAIL = 2.0  # the side of a mark in print, at most
_THICK = 0.2  # of the radius; a bite out of the outline holds a disc of this radius
_STICKER_AREA = 20
_COVER_AREA = 8  # of one grey, that a cover must show
_CUT_OFF = 0.28  # the least share of the edges that a straight cut may take with no visible cover
_HEADINGS = np.exp(2j * np.pi * np.arange(24) / 24)[:, None]


def _shrunk(mask: Array, steps: int) -> Array:
    return ~grown(~mask, steps)


class _Patches:
    """The connected parts of a mask. Patch 0 is everything else."""

    def __init__(self, mask: Array) -> None:
        from scipy import ndimage

        self.labels, self.count = ndimage.label(mask, np.ones((3, 3), bool))

    def sums(self, samples: Array, values: Array | None = None) -> Array:
        sums = np.bincount(self.labels[samples], values, self.count + 1)
        sums[0] = 0
        return sums

    def holding(self, samples: Array) -> Array:
        return self.sums(samples) > 0

    def samples_of(self, chosen: Array) -> Array:
        return np.asarray(chosen.take(self.labels))


class MarkCounter:
    """Measures unexplained differences from one template, whose edges run through `points`."""

    def __init__(self, look: Appearance, points: Array) -> None:
        self.look, self.cells = look, np.array(look.cells(points))
        self.along = (points * _HEADINGS.conj()).real
        self.beyond = np.isnan(look.terms[1])
        self.beyond[[0, -1]] = self.beyond[:, [0, -1]] = True
        self.inside, self.near = _shrunk(look.body, 2), grown(look.body, 3)
        self.near_outline = ~_shrunk(self.inside, 2)
        self.holes = grown(_shrunk(look.holes, 1), 1)  # pale print is no hole

    def count(self, residual: Residual, seen: Array, missing: Array) -> float:
        """How many marks' worth of difference no cover explains, at one pose."""
        unknown = self.beyond | np.isnan(residual.image)
        patches = _Patches(residual.differs | unknown)
        goes_on = patches.holding(unknown)
        gaps = np.zeros_like(unknown)
        gaps[*self.cells[:, missing]] = True
        gaps = grown(gaps, 1)
        # The ground may hold anything that leaves the outline whole.
        suspect = patches.holding(residual.differs & (gaps | self.inside)) & ~goes_on
        if not suspect.any():
            return 0.0
        marks = patches.samples_of(suspect)
        # Glare and shadow have no edges, and do not count.
        sharp = patches.sums(marks, _slopes(residual.image, marks) > _SHARP * residual.threshold)
        weight = np.where(patches.holding(gaps), _MISSING_EDGE, sharp > 0)

        def size(marks: Array) -> float:
            """The root of the sum of squares, so that scattered specks count for little."""
            return float(np.linalg.norm(weight * patches.sums(marks, self.look.mark[marks] ** -2)))

        if (found := size(marks)) < _NEGLIGIBLE:
            return found
        # Differences stop short of an edge, where the limit is high.
        gaps = grown(gaps, 2)
        core, solid = _shrunk(residual.differs, 1), _shrunk(residual.differs, 2)
        foreign = core.copy()  # of a grey that the template lacks
        distance = abs(residual.image[core] - residual.tones[:, None]).min(0)
        foreign[core] = distance > residual.threshold / 2
        hides_edges = patches.holding(gaps)
        sticker = hides_edges & (patches.sums(foreign & solid) > _STICKER_AREA)
        cover = goes_on | sticker | self._bites(residual, patches, gaps)
        cover |= self._in_clutter(residual, patches, marks)
        touching = patches.samples_of(cover & patches.holding(self.near)) & (solid | foreign)
        over = touching & patches.samples_of(hides_edges)
        marks &= ~patches.samples_of(cover) & ~grown(over, 4)
        if (found := size(marks)) < _NEGLIGIBLE:
            return found

        # A cover is invisible against its own grey, so it may come in pieces. What lies behind the
        # object shows through its holes.
        hidden = _of_grey(residual, marks, over) | _of_grey(residual, marks & self.holes, touching)
        hidden |= marks & _bare(residual) & (self.holes | self._cut_off(seen))
        return size(marks & ~grown(hidden | grown(hidden & core, 1), 1))

    def _bites(self, residual: Residual, patches: _Patches, gaps: Array) -> Array:
        """The patches that take a thick piece out of the outline, whatever their grey."""
        gone = (residual.differs & self.look.body) | (_bare(residual) & self.inside & ~self.holes)
        thick = _shrunk(gone, max(int(_THICK * self.look.radius), 5))
        return np.asarray(patches.holding(thick) & patches.holding(gaps & self.near_outline))

    def _in_clutter(self, residual: Residual, patches: _Patches, marks: Array) -> Array:
        """The patches on a plain outline that something beside it, however faint, may cover."""
        clutter = grown(_shrunk(residual.clutter & ~grown(marks, 2), 2), 8)
        plain = self.look.mark > _FINE_DETAIL
        return np.asarray(patches.holding(clutter) & ~patches.holding(marks & ~plain))

    def _cut_off(self, seen: Array) -> Array:
        """The samples beyond a straight line, if much of the outline is missing there."""
        lines = np.sort(self.along[:, seen])[:, int(0.97 * seen.sum())]
        lost = (self.along > lines[:, None]).mean(1)
        best = lost.argmax()
        rows, columns = np.indices(self.beyond.shape, sparse=True)
        beyond = columns * _HEADINGS[best].real + rows * _HEADINGS[best].imag > lines[best] - 3
        return np.asarray(beyond & (lost[best] > _CUT_OFF))


def _bare(residual: Residual) -> Array:
    return np.asarray(abs(residual.image - residual.ground) < residual.threshold)


def _slopes(image: Array, samples: Array) -> Array:
    rows, columns = np.nonzero(samples)
    down = image[rows + 1, columns] - image[rows - 1, columns]
    return np.asarray(np.hypot(down, image[rows, columns + 1] - image[rows, columns - 1]) / 2)


def _of_grey(residual: Residual, marks: Array, cover: Array) -> Array:
    """The marks that have one of the cover's greys."""
    step = residual.threshold / 2
    greys, areas = np.unique(np.rint(residual.image[cover] / step), return_counts=True)
    alike = marks.copy()
    apart = abs(np.rint(residual.image[marks] / step) - greys[areas > _COVER_AREA, None])
    alike[marks] = (apart <= 1).any(0)
    return alike
