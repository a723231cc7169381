"""Whether a detector's likelihoods are densities, which `combine` needs to compare models.

Flat images in white noise have a known entropy. By Gibbs' inequality no density scores better on
them, on average, than minus that entropy; and a model that includes them comes close to it.
"""

import math

import numpy as np

from graphvision.tensors.base import Array, Raster
from graphvision.tensors.evidence import Likelihood
from graphvision.tensors.image import Image
from graphvision.testing.calls import Call
from graphvision.testing.contracts import require

_GREYS = 8
_SIDE = 48
_COARSE_STEPS = 2.0 ** -np.arange(20)  # of the noise level, down from a fifth of the range
_FINE_STEPS = 2.0 ** np.linspace(-0.5, 0.5, 7)


def absolute_scale(call: Call) -> None:
    """Applies to a node that makes a likelihood from one image and no other pixels."""
    rasters = {r: v for r, v in call.values.items() if isinstance(v, Raster) and v.extent}
    if [type(raster) for raster in rasters.values()] != [Image]:
        return
    for index, model in enumerate(call.expected):
        if isinstance(model, Likelihood) and model.support:  # 0 declares a weight, no density
            _check_output(call.given(dict.fromkeys(rasters)), index, model)


def _check_output(call: Call, index: int, model: Likelihood) -> None:
    [port] = (ref for ref, value in call.values.items() if value is None)
    support, levels = model.support, model.levels
    margin = max(call.halo, math.isqrt(support))
    side, rng = max(_SIDE, 6 * math.isqrt(support)) + 2 * margin, np.random.default_rng(0)

    def excess(sigma: float, greys: Array) -> Array:
        """By how much the likeliest label's mean log-likelihood passes the bound, at each grey."""
        entropy = (support - 1) / 2 * math.log(2 * math.pi * math.e * sigma**2)
        entropy += math.log(support) / 2 + math.log(levels)
        scores = []
        for grey in greys:
            image = Image(rng.normal(grey, sigma, (1, side, side)).astype(np.float32))
            logs = np.asarray(call.given({port: image}).results()[index])
            scores.append(logs[:, margin:-margin, margin:-margin].mean((1, 2)) + entropy)
        return np.array(scores)

    coarse, middle = levels / 5 * _COARSE_STEPS, np.array([levels / 2])
    rough = max(coarse, key=lambda sigma: excess(sigma, middle).max())
    fine = np.minimum(rough * _FINE_STEPS, coarse[0])
    sigma = max(fine, key=lambda sigma: excess(sigma, middle).max())
    scores = excess(sigma, levels * (np.arange(_GREYS) + 0.5) / _GREYS)
    above, below = scores.mean(0).max(), -scores.max()
    where = f"on flat images with noise {sigma:.3g}, its log-likelihood of {support} samples is"
    advice = "keep every normalising constant, and check `support` and `levels`"
    require(
        above < 0.5 + 0.02 * support,
        f"{where} {above:.1f} nats above what any density can reach; {advice}",
    )
    require(
        below < 2 + 0.5 * support,
        f"{where} at best {below:.1f} nats below their density; {advice}."
        " Skip this check if no label of the model is meant to explain such images",
    )
