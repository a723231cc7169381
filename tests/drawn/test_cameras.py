from functools import partial
from typing import get_args

import numpy as np
import pytest
from scipy import ndimage, stats

from graphvision_nodes.scenes import faults
from graphvision_nodes.scenes.cameras import CameraName, named_camera, random_camera, record
from graphvision_nodes.scenes.canvas import Canvas
from graphvision_nodes.scenes.shapes import Circle

GREY = np.full((1, 200, 200), 128, np.float32)


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("name", ["white", "photons", "speckle", "heavy-tailed", "correlated"])
def test_a_sensor_has_the_stated_noise_and_no_bias(name):
    image = record(GREY, named_camera(name, 8, rng()), rng())
    assert image.std() == pytest.approx(8, rel=0.08)
    assert image.mean() == pytest.approx(128, abs=0.5)


def test_each_noise_has_its_character():
    def spread(fault, level):
        return fault(GREY * level, rng()).std()

    photons, speckle = partial(faults.photon_noise, gain=1), partial(faults.speckle, spread=0.1)
    assert spread(photons, 1) / spread(photons, 0.25) == pytest.approx(2, rel=0.03)
    assert spread(speckle, 1) / spread(speckle, 0.25) == pytest.approx(4, rel=0.03)
    assert stats.kurtosis(faults.heavy_tailed_noise(GREY, rng(), 5), None) > 3

    noise = faults.correlated_noise(GREY, rng(), 5, down=0, across=1)[0] - 128
    assert np.mean(noise[:, 1:] * noise[:, :-1]) / 25 == pytest.approx(np.exp(-1 / 4), abs=0.03)
    assert np.mean(noise[1:] * noise[:-1]) / 25 == pytest.approx(0, abs=0.03)

    blocks = faults.uneven_noise(GREY, rng(), 5, ratio=6).reshape(10, 20, 10, 20).std((1, 3))
    assert 4 < blocks.max() / blocks.min() < 7
    assert np.mean(faults.impulse_noise(GREY, rng(), 0.1) == 255) == pytest.approx(0.05, abs=0.005)
    striped = faults.stripes(GREY, rng(), "columns", offset=3)[0]
    assert (np.ptp(striped, axis=0).max(), striped.std()) == (0, pytest.approx(3, rel=0.15))
    assert faults.vignetting(GREY, rng(), 0.25)[0, 0, 0] == pytest.approx(96)


@pytest.mark.parametrize("ground", [40, (40, 60, 30)], ids=["grey", "colour"])
@pytest.mark.parametrize("name", [name for name in get_args(CameraName) if name != "random"])
def test_no_camera_moves_a_boundary(name, ground):
    canvas = Canvas((49, 62), ground)
    canvas.paint(Circle(27.3, 22.6, 13), np.add(ground, 150))
    image = record(canvas.light, named_camera(name, 0, rng()), rng())
    assert image.shape == canvas.light.shape
    inside = (ndimage.median_filter(image.mean(0), 3) - 70).clip(0, 90)
    assert ndimage.center_of_mass(inside) == pytest.approx((22.6, 27.3), abs=0.12)


def test_a_third_of_random_cameras_have_only_white_noise_and_all_faults_occur():
    drawn = [[getattr(f, "func", f).__name__ for f in random_camera(rng(s))] for s in range(900)]
    assert 0.3 < np.mean([each == ["gaussian_blur", "gaussian_noise"] for each in drawn]) < 0.45
    assert len({name for each in drawn for name in each}) == 26
