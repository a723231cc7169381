"""The boundary network turns with the picture, whatever its weights are."""

import numpy as np
import pytest

from graphvision import Image
from graphvision_nodes.ops.inference import predict
from graphvision_nodes.preprocess.gradient import compressed_gradient

pytest.importorskip("torch")


@pytest.mark.parametrize(
    ("change", "labels"),
    [
        (lambda a: a[..., ::-1], [0, 3, 2, 1]),
        (lambda a: a[..., ::-1, :], [0, 3, 2, 1]),
        (lambda a: a.swapaxes(-1, -2), [2, 1, 0, 3]),
    ],
)
def test_a_new_network_is_symmetric(change, labels):
    from graphvision_nodes.fitting.boundary_network import BOUNDARIES

    model = BOUNDARIES.build(5, 3).model
    picture = np.random.default_rng(0).normal(0, 3, (1, 32, 48))

    def logits(samples):
        return predict(model, compressed_gradient(Image(samples)).channels, 1)

    expected = logits(picture)
    assert expected.std(axis=(1, 2)).min() > 0.01
    np.testing.assert_allclose(change(logits(-change(picture)))[labels], expected, atol=1e-3)


def test_the_gradient_is_linear_in_the_noise_and_logarithmic_above_it():
    ramps = np.array([0.1, 1, 40])[:, None, None, None] * np.indices((3, 9))[1]
    slopes = [compressed_gradient(Image(ramp)).channels[1, 1, 4] for ramp in ramps]
    np.testing.assert_allclose(slopes, 4 * np.arcsinh(np.array([0.1, 1, 40]) / 4), rtol=5e-3)
