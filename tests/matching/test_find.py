"""The `find` pipeline, on parts drawn at known poses."""

from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

import graphvision
from graphvision import GraphvisionError
from graphvision.drawing.pictures import picture
from graphvision_nodes.scenes.canvas import Canvas
from graphvision_nodes.scenes.parts import turned
from graphvision_nodes.scenes.shapes import Polygon
from scenes import noisy

PART = np.array([-24 - 14j, -3 - 22j, 4 - 8j, 26 - 12j, 19 + 13j, 2 + 9j, -8 + 24j, -15 + 5j])
OTHER = np.array([-20 - 20j, 3 - 11j, 22 - 19j, 12 + 1j, 24 + 18j, -2 + 22j, -23 + 8j])
SQUARE = 16 * np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
KEYED = np.append(SQUARE, [16 - 3j, 12 - 3j, 12 + 3j, 16 + 3j])
CIRCLE = 20 * np.exp(2j * np.pi * np.arange(120) / 120)
GROUND = 120


def render(parts, shape=(150, 220)):
    """Parts are (corners, x, y, degrees, grey), from back to front."""
    canvas = Canvas(shape, GROUND, quick=True)
    for corners, x, y, degrees, grey in parts:
        canvas.paint(Polygon(x, y, turned(corners, degrees)), grey)
    return np.rint(canvas.light[0]).astype(np.uint8)


def template_of(corners, half=34):
    return render([(corners, half, half, 0, 220)], (2 * half + 1,) * 2)


def photograph(parts, shape=(150, 220)):
    return noisy(ndimage.gaussian_filter(render(parts, shape).astype(float), 0.6), 5)


TEMPLATE = template_of(PART)
THREE = [(PART, 45.3, 50.6, 31, 200), (OTHER, 110, 95, 70, 60), (PART, 170.8, 60.2, -118, 50)]
pipeline = cache(lambda **params: graphvision.load("find", **params))


def find(image, template=TEMPLATE, **params):
    rows = np.asarray(pipeline(**params).run(image=image, template=template)["objects"])
    return np.sort(rows, order="x")


def assert_poses(rows, parts, pixels=0.2, degrees=0.6):
    x, y, angle = np.transpose([part[1:4] for part in parts])
    assert len(rows) == len(parts)
    assert np.hypot(rows["x"] - x, rows["y"] - y).max() < pixels
    assert abs((rows["angle"] - angle + 180) % 360 - 180).max() < degrees


def test_parts_are_placed_below_a_pixel_whatever_their_contrast():
    rows = find(photograph(THREE))
    assert_poses(rows, THREE[::2])
    assert rows["probability"].min() > 0.99
    assert rows["visible"].min() > 0.95
    assert list(rows["scale"]) == [1, 1]


@pytest.mark.parametrize("degrees", [0, 90, 179.5, 180, -135, 13])
def test_every_angle_gives_one_row(degrees):
    part = [(PART, 100.5, 70.25, degrees, 190)]
    assert_poses(find(photograph(part)), part)


def test_polarity_and_angles_narrow_the_search():
    image = photograph(THREE)
    assert_poses(find(image, polarity="same"), THREE[:1])
    assert_poses(find(image, polarity="reversed"), THREE[2:])
    assert_poses(find(image, angles=(200, 260)), THREE[2:])
    assert list(find(image, angles=(31, 31))["angle"]) == pytest.approx([31])


def test_scales_are_searched_on_request():
    parts = [(0.75 * PART, 50, 60, 40, 200), (1.3 * PART, 150, 80, -70, 40)]
    assert len(find(photograph(parts))) == 0
    rows = find(photograph(parts), scales=(0.6, 1.5))
    assert_poses(rows, parts, 0.3)
    assert rows["scale"] == pytest.approx([0.75, 1.3], abs=0.02)


def test_several_templates_of_different_sizes():
    rows = find(photograph(THREE), [TEMPLATE, template_of(OTHER, 40)])
    assert_poses(rows, THREE)
    assert list(rows["template"]) == [0, 1, 0]


def test_of_two_templates_that_share_most_edges_only_the_right_one_is_reported():
    parts = [(SQUARE, 50, 60, 20, 200), (KEYED, 150, 80, 110, 200)]
    rows = find(photograph(parts), [template_of(SQUARE), template_of(KEYED)])
    assert_poses(rows, parts)
    assert list(rows["template"]) == [0, 1]


def share_left_of(corners, x):
    ring = np.append(corners, corners[0])
    along = np.append(0, abs(np.diff(ring)).cumsum())
    return np.mean(np.interp(np.linspace(0, along[-1], 999), along, ring).real < x)


@pytest.mark.parametrize("cover", [40, GROUND, 200, np.nan, "frame"])
def test_a_hidden_or_cut_off_part_is_found_with_its_visible_share(cover):
    part = [(PART, 100, 70, 0, 200)]
    if cover == "frame":
        image = photograph(part)[:, :107]
    elif np.isnan(cover):
        image = np.where(np.arange(220) < 107, photograph(part), np.nan)
    else:
        image = photograph([*part, (3 * SQUARE, 154.5, 70, 0, cover)])
    rows = find(image)
    assert_poses(rows, part, 0.3, 1)
    assert rows["visible"][0] == pytest.approx(share_left_of(PART, 6), abs=0.08)
    assert len(find(image, least_visible=0.9)) == 0


@pytest.mark.parametrize(
    "image",
    [
        photograph(
            [(OTHER, 50, 50, 0, 200), (SQUARE, 120, 90, 9, 60), (PART.conj(), 175, 60, 0, 9)]
        ),
        photograph([]),
        np.full((90, 90), 7),
        np.full((90, 90), np.nan),
    ],
)
def test_an_absent_part_gives_no_row(image):
    rows = find(image)
    assert len(rows) == 0
    assert rows.dtype.names[:6] == ("x", "y", "angle", "scale", "probability", "visible")


@pytest.mark.parametrize(("shape", "angle"), [(SQUARE, 20), (CIRCLE, 0)])
def test_a_symmetric_part_gives_one_row_with_the_smallest_angle(shape, angle):
    rows = find(photograph([(shape, 80.4, 70.7, 110, 200)]), template_of(shape))
    assert_poses(rows, [(shape, 80.4, 70.7, angle)])
    assert rows["probability"][0] > 0.99


def test_a_nearly_symmetric_part_gives_one_row_with_its_true_angle():
    part = [(KEYED, 80, 70, 110, 200)]
    assert_poses(find(photograph(part), template_of(KEYED)), part)


def test_a_large_template_is_reduced_and_still_placed_below_a_pixel():
    part = [(5 * PART, 190.3, 160.6, 57, 60)]
    assert_poses(find(photograph(part, (330, 400)), template_of(5 * PART, 150)), part, 0.3, 0.2)


def test_a_word_is_found_in_a_crop_of_the_same_page():
    page = Image.new("L", (330, 100), 230)
    words = "jumps graph quick border\nlazy the brown graph fox"
    ImageDraw.Draw(page).text((8, 8), words, 30, ImageFont.load_default(26), spacing=18)
    image = noisy(np.asarray(page), 4)
    rows = find(image, image[8:44, 82:156])
    assert sorted(rows["y"]) == pytest.approx([25.5, 68.5], abs=1)


def test_a_mask_hides_what_is_not_the_object():
    cluttered = render([(PART, 34, 34, 0, 220), (SQUARE, 72, 72, 0, 10)], (69, 69))
    hidden = np.zeros((69, 69), bool)
    hidden[52:, 52:] = True
    rows = find(photograph(THREE), np.ma.masked_array(cluttered, hidden))
    assert_poses(rows, THREE[::2])
    assert rows["visible"].min() > 0.95


@pytest.mark.parametrize(
    "saved",
    [
        lambda grey: (grey.astype(np.uint16) * 16 + 900).astype(">u2"),
        lambda grey: grey * 1e-6 + 1,
        lambda grey: np.dstack([grey] * 3),
    ],
)
def test_the_way_that_samples_are_stored_changes_nothing(saved):
    image = photograph(THREE)
    expected = [(0, *row) for row in find(image)[["x", "y", "angle"]].tolist()]
    assert_poses(find(saved(image), saved(TEMPLATE)), expected, 0.01, 0.01)


def test_dead_pixels_and_a_binary_template_do_no_harm():
    dead = np.random.default_rng(0).random((150, 220)) < 0.02
    rows = find(np.where(dead, np.nan, photograph(THREE)), TEMPLATE > 170)
    assert_poses(rows, THREE[::2], 0.3, 1)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (np.full((40, 40), 9), "the template is flat"),
        (noisy(np.full((60, 60), 99), 8), "the template is flat"),
        (np.zeros((1, 1)), "the template is flat"),
        (np.full((40, 40), np.nan), "the template is flat"),
        ([TEMPLATE, np.zeros((30, 30))], "template 1 is flat"),
        (
            template_of(4 * PART, 120),
            r"\(241 × 241 pixels\) is larger than the image \(220 × 150\)",
        ),
    ],
)
def test_a_useless_template_gets_a_message(template, message):
    with pytest.raises(GraphvisionError, match=message):
        find(photograph(THREE), template)


def test_the_overlay_follows_the_outlines_of_the_first_plane():
    stack = np.stack([photograph(THREE), photograph([(PART, 110, 95, 0, 200)])])
    objects = pipeline().run(image=stack, template=TEMPLATE)["objects"]
    assert list(objects["plane"]) == [0, 0, 1]
    painted = np.ptp(picture(objects, np.zeros((150, 220, 3), np.uint8)), axis=2) > 0
    parts = render(THREE[::2]) != GROUND
    assert not (painted & ~ndimage.binary_dilation(parts)).any()
    assert ndimage.binary_fill_holes(painted).sum() > 0.9 * parts.sum()
