"""The `contours` pipeline, on shapes whose edges are known exactly."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import special, stats

import graphvision
from graphvision import Image

Y, X = np.mgrid[:72, :80]
CENTRE, RADIUS = (40.3, 35.6), 21.4


def run(image):
    return graphvision.load("contours").run(image=image)


def noisy(light, seed=0):
    return np.random.default_rng(seed).normal(60 + 100 * light, 5)


def blurred_disc(blur, radius=RADIUS):
    """Exact: the chance that a Gaussian about the pixel falls in the disc."""
    away = np.hypot(X - CENTRE[0], Y - CENTRE[1])
    return stats.ncx2.cdf((radius / blur) ** 2, 2, (away / blur) ** 2)


def across(degrees, x=X, y=Y):
    """Signed distance from the line through the centre, counter-clockwise as displayed."""
    angle = np.radians(degrees)
    return (x - CENTRE[0]) * np.sin(angle) + (y - CENTRE[1]) * np.cos(angle)


@pytest.mark.parametrize(("blur", "radius"), [(0.6, RADIUS), (1.0, 9.0), (2.0, RADIUS)])
def test_points_are_unbiased_and_their_errors_cover_the_truth(blur, radius):
    clean = blurred_disc(blur, radius)
    found = np.concatenate([run(noisy(clean, seed))["contours"] for seed in range(16)])
    error = np.hypot(found["x"] - CENTRE[0], found["y"] - CENTRE[1]) - radius
    assert np.sqrt(np.mean(error**2)) < 0.08 and abs(error.mean()) < 0.02
    assert 0.92 < np.mean(abs(error) < 1.96 * found["standard_error"]) < 0.98
    assert np.median(found["contrast"]) == pytest.approx(100, abs=2)
    assert np.median(np.hypot(found["blur"], 12**-0.5)) == pytest.approx(blur, 0.05)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_disc_is_one_ring_with_the_bright_side_on_its_left(sign):
    result = run(noisy(sign * blurred_disc(0.7)))
    (ring,) = result["contours"].curves()
    place = ring["x"] - CENTRE[0] + 1j * (ring["y"] - CENTRE[1])
    assert ring["closed"].all() and ring["probability"].min() > 0.9
    assert (sign * np.angle(place / np.roll(place, -1)) > -0.01).all()
    normal = ring["normal_x"] + 1j * ring["normal_y"]
    assert abs(normal + sign * place / RADIUS).max() < 0.12
    assert (len(result["circles"]), len(result["lines"])) == (1, 0)


def test_the_errors_of_fits_match_their_scatter():
    scores, clean = [], blurred_disc(0.8)
    for seed in range(30):
        circle, degrees = run(noisy(clean, seed))["circles"], 6.0 * seed
        result = run(noisy(special.ndtr(across(degrees) / 0.8), seed))
        line = result["lines"]
        assert len(result["circles"]) == 0
        truths = {"x": CENTRE[0], "y": CENTRE[1], "radius": RADIUS}
        scores.append(
            [
                *((circle[key] - truth) / circle[f"{key}_error"] for key, truth in truths.items()),
                across(degrees, line["x"], line["y"]) / line["offset_error"],
                ((line["angle"] - degrees + 90) % 180 - 90) / line["angle_error"],
            ]
        )
    np.testing.assert_allclose(np.sqrt(np.mean(np.square(scores), 0)), 1, atol=0.35)


@pytest.mark.parametrize("degrees", [10, 45, 70])
def test_a_rectangle_gives_its_four_sides(degrees):
    def band(angle, half):
        return special.ndtr((half - abs(across(angle))) / 0.7)

    lines = run(noisy(band(degrees, 14) * band(degrees + 90, 24)))["lines"]
    order = np.argsort(lines["angle"])
    np.testing.assert_allclose(lines["angle"][order], degrees + np.repeat([0, 90], 2), atol=0.6)
    away = abs(across(degrees + np.repeat([0, 90], 2), lines["x"][order], lines["y"][order]))
    np.testing.assert_allclose(away, [14, 14, 24, 24], atol=0.07)


def test_an_edge_between_colours_of_one_mean_is_located():
    light = blurred_disc(0.7)
    image = np.dstack([noisy(light), noisy(1 - light, 1), noisy(0 * light, 2)])
    assert run(image)["circles"]["radius"] == pytest.approx([RADIUS], abs=0.03)


def test_gain_offset_and_an_unobserved_pixel_move_nothing():
    image = noisy(blurred_disc(0.7))
    holed = np.where((X == 60) & (Y == 33), np.nan, image)
    radius = run(image)["circles"]["radius"]
    for form in image * 1e-9, image + 1e6, holed:
        assert run(form)["circles"]["radius"] == pytest.approx(radius, abs=0.005)


@pytest.mark.parametrize("image", [noisy(0 * X), np.full((9, 9), 3), np.zeros((1, 1))])
def test_nothing_gives_empty_tables_and_valid_files(image):
    result = run(image)
    assert [len(table) for table in result.values()] == [0, 0, 0]
    assert json.loads(result["contours"].to_geojson())["features"] == []
    assert len(ElementTree.fromstring(result["contours"].to_svg())) == 0


def test_files_are_in_the_unit_of_oblong_pixels():
    away = np.hypot(0.2 * X - 8, 0.3 * Y - 10)
    samples = noisy(special.ndtr((6 - away) / 0.15))[None]
    result = run(Image(samples, pixel_size=(0.3, 0.2), unit="mm"))
    contours, circle = result["contours"], result["circles"]
    found = [circle[name].item() for name in ("x", "y", "radius")]
    assert found == pytest.approx([8, 10, 6], abs=0.01)
    inward = (8 - contours["x"]) * contours["normal_x"] + (10 - contours["y"]) * contours[
        "normal_y"
    ]
    np.testing.assert_allclose(inward, 6, atol=0.08)

    files, points = contours.documents(), np.c_[contours["x"], contours["y"]]
    (feature,) = json.loads(files[".geojson"])["features"]
    np.testing.assert_array_equal(feature["geometry"]["coordinates"], [*points, points[0]])
    assert len(feature["properties"]["standard_error"]) == len(points) + 1
    drawing = ElementTree.fromstring(files[".svg"])
    assert (drawing.get("width"), drawing.get("height")) == ("16mm", "21.6mm")
    drawn = np.array(drawing[0].get("points").split(), float)
    np.testing.assert_allclose(drawn, points.ravel(), 1e-6)


def test_a_strange_unit_stays_text():
    image = Image(noisy(blurred_disc(0.7))[None], pixel_size=(2.0, 2.0), unit='"><a>')
    contours = run(image)["contours"]
    assert len(ElementTree.fromstring(contours.to_svg())) == 1
    assert json.loads(contours.to_geojson())["unit"] == '"><a>'


def test_the_curves_of_a_stack_stay_apart():
    contours = run(np.array([noisy(blurred_disc(0.7), seed) for seed in range(2)]))["contours"]
    features = json.loads(contours.to_geojson())["features"]
    assert [feature["properties"]["plane"] for feature in features] == [0, 1]
