"""Each type's picture, and how values show themselves in a notebook."""

import base64
import io
from dataclasses import dataclass

import matplotlib
import numpy as np
import PIL.Image
import pytest

import graphvision as gv
from graphvision.drawing.pictures import illustrate, picture

GROUND = np.full((1, 3, 3), 100, np.uint8)


def row(*values, dtype=np.float32):
    return np.array([values], dtype)


def test_probability_has_a_fixed_scale_that_is_close_to_magma():
    values = np.linspace(0, 0.8, 50, dtype=np.float32)[None]
    drawn = illustrate(gv.ProbabilityMap(values))
    assert (drawn.bar.low, drawn.bar.high) == (0, 1)
    assert abs(drawn.pixels - 255 * matplotlib.colormaps["magma"](values)[..., :3]).max() < 20


def test_orientation_is_a_hue_that_comes_round():
    pixels = picture(gv.Orientation(row(0, 60, 120, 179.9)))[0]
    assert pixels.argmax(1).tolist() == [0, 1, 2, 0]
    assert np.array_equal(pixels[0], pixels[3])


def test_edges_lie_over_the_image_which_is_left_alone():
    pixels = picture(gv.Mask(row(0, 1, 0, dtype=bool)), GROUND)[0]
    assert pixels.tolist() == [[75] * 3, [255, 196, 0], [75] * 3]
    assert (GROUND == 100).all()
    assert picture(gv.Mask(np.zeros((2, 2), bool)), GROUND).shape == (2, 2, 3)


def test_the_winning_model_is_a_map_with_a_key():
    drawn = illustrate(gv.Posterior(("a", "b"), np.array([row(0.6, 0.1), row(0.4, 0.9)])))
    assert [f"#{bytes(pixel).hex()}" for pixel in drawn.pixels[0]] == list(drawn.key.values())


def test_a_likelihood_shows_its_own_posterior():
    prior = gv.Prior(("none", "boundary/0"), np.array([0.9, 0.1]))
    model = gv.Likelihood.from_log(np.log([row(1, 1, 1e-9), row(1e-9, 9, 1)]) - 900, prior)
    assert picture(model)[0, :, 0] == pytest.approx([0, 127.5, 255], abs=0.6)


@pytest.mark.parametrize("dtype", ["<u2", ">u2", np.float64])
def test_an_image_is_stretched_whatever_its_type_and_despite_a_hot_pixel(dtype):
    samples = np.tile(np.arange(100), (100, 1)) + 1000
    samples[0, 0] = 60_000
    grey = picture(gv.Image.convert(samples.astype(dtype)))[5, :, 0]
    assert grey == pytest.approx(np.linspace(0, 255, 100), abs=1)


@pytest.mark.parametrize("samples", [row(np.nan, np.inf), row(7, 7), row(3), np.ones((2, 5, 5))])
def test_odd_images_have_pictures(samples):
    assert picture(gv.Image.convert(samples)).shape == (*samples.shape[-2:], 3)


def test_a_plug_in_type_has_a_picture_or_draws_its_own():
    @dataclass(frozen=True)
    class Flow(gv.Raster):
        vectors: np.ndarray

        def array(self):
            return self.vectors

    class Inverted(Flow):
        def picture(self, background):
            return 255 - background

    vectors = np.arange(6.0).reshape(2, 1, 3)
    assert len(np.unique(picture(Flow(vectors))[0], axis=0)) == 3
    assert (picture(Inverted(vectors), GROUND) == 155).all()
    assert picture(1.5) is None


def test_notebooks_get_a_graph_a_figure_or_a_table():
    assert "step ×12" in gv.load("sher1987")._repr_mimebundle_()["image/svg+xml"]
    for value in (gv.ProbabilityMap(row(0, 1)), gv.LabelMap(row(0, 1, dtype=int), ("$^", "_$^$"))):
        png = base64.b64decode(value._repr_mimebundle_()["image/png"])
        assert PIL.Image.open(io.BytesIO(png)).width > 300
    html = gv.Table({"<b>": np.arange(30) + 0.5})._repr_mimebundle_()["text/html"]
    assert all(part in html for part in ("&lt;b&gt;", "<td>19.5</td>", "10 more rows"))


def test_a_type_with_no_picture_lists_its_fields():
    @dataclass(frozen=True)
    class Lens(gv.Tensor):
        focus: float
        distortion: np.ndarray

        def array(self):
            return self.distortion

    html = Lens(12.5, np.zeros((3, 4)))._repr_mimebundle_()["text/html"]
    assert (
        "<td>focus</td><td>12.5</td></tr><tr><td>distortion</td><td>3 × 4 values from 0 to 0"
        in html
    )


def test_a_type_may_be_shown_as_another_or_give_its_own_legend():
    class Depth(gv.Map):
        def shown_as(self):
            return gv.Mask(self.values > 1)

    class Inverted(gv.Map):
        def picture(self, background):
            return 255 - background

        def legend(self):
            return {"dark": "#ffffff"}

    assert picture(Depth(row(0, 2, 0)), GROUND)[0, :, 0].tolist() == [75, 255, 75]
    assert illustrate(Inverted(row(0, 2, 0)), GROUND).key == {"dark": "#ffffff"}
