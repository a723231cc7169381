"""The absolute scale of likelihoods."""

import math
from dataclasses import replace

import numpy as np

from graphvision import Evidence, Likelihood

NEGLIGIBLE = -40 * math.log(2)  # a model this many nats behind the best adds nothing


def joined(ratios: Evidence, density: Likelihood) -> Likelihood:
    """A likelihood with the posterior of `ratios` and the evidence of `density`."""
    correction = density.mean_relative()
    correction /= np.maximum(ratios.mean_relative(), np.float32(1e-30))
    log_scale = np.log(correction.clip(1e-37, 1e37, out=correction), out=correction)
    log_scale += density.log_scale
    return replace(density, log_scale=log_scale, relative=ratios.relative, prior=ratios.prior)
