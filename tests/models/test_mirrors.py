import numpy as np
import pytest

from graphvision_nodes.detectors.generator.mirrors import GROUP, mirrored

SIGNS = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]])


@pytest.mark.parametrize("side", [1, 3, 7])
def test_mirror_images_share_a_row_and_keep_their_correlations(side):
    rng = np.random.default_rng(side)
    own = rng.normal(size=(GROUP, side, side))
    squares = np.concatenate([own, own[:, ::-1], -own[:, :, ::-1], own[:, ::-1, ::-1]])
    filters, window = squares.reshape(len(squares), -1), rng.normal(size=side**2)
    folded = mirrored(filters, side**2)
    [rows] = folded.filters
    terms = rows * (window[folded.sources] * folded.factors).sum(1)[:, None]
    parts = [part.sum(0) for part in np.split(terms, folded.starts[1:-1])]
    found = (SIGNS @ parts).T.ravel()[folded.slots] * folded.signs
    np.testing.assert_allclose(found, filters @ window, atol=1e-5)
