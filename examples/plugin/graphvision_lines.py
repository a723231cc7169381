"""A model of thin lines, such as scratches, which step-edge detectors take for boundaries."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from graphvision import Image, Likelihood, PositiveFloat, Prior, node

PRIOR = Prior(("none", "line"), np.array([0.8, 0.2]))
Y, X = np.indices((5, 5)).reshape(2, 25) - 2
LINES = np.array([axis == offset for offset in (0, -2, -1, 1, 2) for axis in (Y, X, Y + X, Y - X)])


@node(halo=2, labels=PRIOR.labels)
def scratch(image: Image, *, sigma: PositiveFloat = 1.0) -> Likelihood:
    """A line one pixel wide on a flat background: through the pixel (line), or beside it (none).

    Args:
        sigma: The noise's standard deviation, which is 1 in a standardised image.
    """
    levels = image.sample_range()  # both grey levels are uniform over this range
    grey = np.pad(image.grey(np.float64), 2, constant_values=np.nan)
    windows = sliding_window_view(grey, (5, 5)).reshape(*image.extent, 25)
    windows = windows - windows.mean(-1, keepdims=True)
    determinant = LINES.sum(1) * (25 - LINES.sum(1))
    residual = (windows**2).sum(-1, keepdims=True) - 25 * (windows @ LINES.T) ** 2 / determinant
    logs = -residual / (2 * sigma**2) - 23 / 2 * np.log(2 * np.pi * sigma**2)
    logs -= np.log(determinant) / 2 + 2 * np.log(levels)
    logs[np.isnan(logs)] = -25 * np.log(levels)  # an incomplete window is no evidence
    through = np.logaddexp.reduce(logs[..., :4], -1) - np.log(4)
    beside = np.logaddexp.reduce(logs[..., 4:], -1) - np.log(16)
    return Likelihood.from_log([beside, through], PRIOR, support=25, levels=levels)
