"""The `spots` and `foci` pipelines, on drawn spots whose truth is known."""

from functools import cache

import numpy as np
import pytest
from scipy import ndimage, optimize, spatial

import graphvision
from graphvision import Image, LabelRatios, Prior
from graphvision_nodes.detectors.windows.spots import blob_strength
from graphvision_nodes.ops.gaussians import fit_gaussians
from graphvision_nodes.points.peaks import peak
from graphvision_nodes.preprocess.background import estimate_background
from graphvision_nodes.priors.rates import estimate_rates
from graphvision_nodes.scenes.features import spot_scene

Y, X = np.indices((128, 160))
GRID = np.mgrid[16:150:21, 16:120:24].reshape(2, -1).T.astype(float)


@cache
def pipeline(**params):
    return graphvision.load("spots", **params)


def blobs(centres, scale=1.5, height=40.0):
    return sum(height * np.exp(-((X - x) ** 2 + (Y - y) ** 2) / (2 * scale**2)) for x, y in centres)


def noisy(light, sigma=3.0, seed=0):
    return np.random.default_rng(seed).normal(100 + light, sigma)


def found(image, **params):
    table = pipeline(**params).run(image=image)["spots"]
    return table, np.c_[table["x"], table["y"]]


@pytest.mark.parametrize(("scale", "height"), [(0.8, 60), (1.5, 40), (2.5, -30), (4, 40)])
def test_spots_are_measured_to_within_their_standard_errors(scale, height):
    centres = GRID + np.random.default_rng(1).uniform(-0.5, 0.5, GRID.shape)
    centres = centres[:: 1 if scale < 3 else 2]
    table, places = found(noisy(blobs(centres, scale, height) + 0.2 * X))
    assert len(table) == len(centres)
    errors = places - centres[spatial.KDTree(centres).query(places)[1]]
    assert 0.7 < np.std(errors / table["standard_error"][:, None]) < 1.4
    assert np.median(table["sigma"]) == pytest.approx(scale, rel=0.06)
    assert np.median(table["width"]) == pytest.approx(2.355 * scale, rel=0.06)
    assert np.median(table["brightness"]) == pytest.approx(height, rel=0.06)
    assert table["probability"].min() > 0.9


def test_edges_corners_lines_and_hot_pixels_are_no_spots():
    cells = 60.0 * ((abs(X - 40) < 25) & (abs(Y - 40) < 20)) + 50 * (np.hypot(X - 110, Y - 50) < 28)
    light = ndimage.gaussian_filter(cells, 1) + 40 * np.exp(-((Y - 100 - 0.1 * X) ** 2) / 3)
    light[80, 30] = 500
    centres = [(40, 40), (110, 50), (40, 23)]  # the last lies just inside an edge
    _, places = found(noisy(light + blobs(centres)))
    assert len(places) == 3
    assert spatial.KDTree(places).query(centres)[0].max() < 1


@pytest.mark.parametrize("apart", [3.6, 5, 7])
def test_close_pairs_are_resolved(apart):
    turns = np.arange(len(GRID))
    step = apart / 2 * np.c_[np.cos(turns), np.sin(turns)]
    centres = np.r_[GRID - step, GRID + step]
    _, places = found(noisy(blobs(centres, height=60), 2))
    assert len(places) == pytest.approx(len(centres), abs=2)
    assert np.quantile(spatial.KDTree(places).query(centres)[0], 0.9) < 0.4


def test_polarity_chooses_the_kind():
    image = noisy(blobs(GRID[:16]) - blobs(GRID[16:]))
    for polarity, counts in {"any": [19, 16], "bright": [0, 16], "dark": [19, 0]}.items():
        brightness = found(image, polarity=polarity)[0]["brightness"]
        assert np.bincount(brightness > 0, minlength=2).tolist() == counts


def test_gain_offset_and_units_carry_through():
    image = noisy(blobs(GRID))
    plain = found(image)[0]
    calibrated = Image.convert(image * 16 + 3e4).with_scale("0.25um")
    scaled = found(calibrated)[0]
    assert set(scaled["unit"]) == {calibrated.unit}
    for name, factor in {
        "x": 0.25,
        "width": 0.25,
        "standard_error": 0.25,
        "brightness": 16,
    }.items():
        np.testing.assert_allclose(scaled[name], factor * plain[name], rtol=1e-2)


def test_a_slope_that_the_frame_cuts_is_no_spot():
    for seed in range(6):
        assert len(found(noisy(0.5 * X + blobs([(20, 40), (158, 90)]), seed=seed))[0]) == 2


def test_the_rim_of_a_mask_is_no_spot():
    hidden = np.hypot(X - 79, Y - 64) < 11
    table, _ = found(np.ma.masked_array(noisy(blobs(GRID) + 300 * hidden), hidden))
    assert len(table) == len(GRID) - 1


def test_varied_scenes_are_mostly_right():
    hits = total = 0
    for scene in (spot_scene(seed, noise=6, camera="photons") for seed in range(100, 104)):
        _, places = found(scene.image)
        hits += (spatial.KDTree(places).query(np.c_[scene.x, scene.y])[0] < 2).sum()
        total += len(places) + len(scene.x)
    assert 2 * hits / total > 0.9


def test_each_spot_names_its_region_and_each_region_is_counted():
    regions = np.select([X < 48, X < 70, Y > 122], [5, 2, 9])
    image = noisy(blobs(GRID))
    result = pipeline().run(image=image, regions=regions)
    spots, counts = result["spots"], result["counts"]
    assert np.array_equal(spots["region"], np.select([spots["x"] < 48, spots["x"] < 70], [5, 2]))
    assert dict(zip(counts["label"], counts["count"], strict=True)) == {2: 5, 5: 10, 9: 0}
    with pytest.raises(graphvision.GraphvisionError, match="shape"):
        pipeline().run(image=image, regions=regions[1:])


def test_foci_per_nucleus():
    nuclei = sum(100.0 * (np.hypot(X - x, Y - 64) < 22) for x in (40, 115))
    foci = blobs([(33, 60), (46, 70), (42, 53), (115, 64), (80, 15)])
    result = graphvision.load("foci").run(
        image=noisy(ndimage.gaussian_filter(nuclei, 1)), signal=noisy(foci, seed=1)
    )
    table = result["nuclei"]
    assert table["count"][np.argsort(table["x"])].tolist() == [3, 1]
    assert np.count_nonzero(result["foci"]["region"] == 0) == 1


def test_the_strength_of_a_blob_in_a_volume_is_its_height_in_standard_errors():
    z, y, x = np.indices((20, 40, 44))
    blob = np.exp(-((z - 9) ** 2 / 8 + (y - 12) ** 2 / 8 + (x - 12) ** 2 / 8))
    samples = np.random.default_rng(0).normal(10 * blob + 10.0 * (x > 30))
    volume = Image(samples[None], dims=3, noise=1.0, levels=20.0)
    strength = blob_strength(volume, estimate_background(volume).background, scales=[2]).values
    assert np.argwhere(strength == strength.max()).tolist() == [[9, 12, 12]]
    assert 0.65 < strength.max() / (10 * np.linalg.norm(blob)) < 1
    assert abs(strength[..., 26:]).max() < 5


def test_faint_clutter_is_left_out_beside_a_bright_population_unless_a_limit_is_stated():
    rng = np.random.default_rng(0)
    faint = [blobs([centre], height=rng.lognormal(2.3, 0.4)) for centre in GRID + 10]
    table, places = found(noisy(blobs(GRID, height=300) + sum(faint)))
    assert spatial.KDTree(GRID).query(places)[0].max() < 0.2 and len(table) == len(GRID)
    assert len(found(noisy(sum(faint)))[0]) > 0.6 * len(GRID)
    stated = found(noisy(blobs(GRID, height=300) + sum(faint)), min_brightness=10)[0]
    assert len(stated) > len(GRID) + 8 and abs(stated["brightness"]).min() >= 10


def test_clear_spots_of_two_brightnesses_are_all_kept():
    assert len(found(noisy(blobs(GRID[::2], height=300) + blobs(GRID[1::2])))[0]) == len(GRID)


def test_a_bead_with_a_halo_and_a_tail_is_one_row():
    beads = blobs(GRID, 1.1, 900) + blobs(GRID, 3, 60) + blobs(GRID + 1.7, 1.1, 160)
    assert len(found(noisy(beads))[0]) == len(GRID)


def test_a_crowded_field_is_not_taken_for_the_background():
    places = np.random.default_rng(0).uniform(0, [160, 128], (200, 2))
    assert len(found(noisy(blobs(places, 1.2, 30)))[0]) > 130


def test_a_picture_saved_in_one_colour_has_that_colours_brightness():
    grey = noisy(blobs(GRID)).astype("u1")
    for lit in ([0, 1, 0], [1, 0, 1]):
        np.testing.assert_array_equal(found(grey[..., None] * np.uint8(lit))[0], found(grey)[0])


def test_peaks_are_the_local_maxima_with_their_neighbours_sums():
    ratios = np.random.default_rng(0).lognormal(2, 2, (2, 30, 30)).astype(np.float32)
    total = ratios.sum(0)
    is_peak = (total == ndimage.maximum_filter(total, 3)) & (total > 10)
    expected = (
        9 * ndimage.uniform_filter(ratios.astype(float), (1, 3, 3), mode="constant") * is_peak
    )
    prior = graphvision.Prior(("none", "a", "b"), np.ones(3) / 3)
    evidence = graphvision.LabelRatios(np.insert(ratios, 0, 1, 0), prior)
    np.testing.assert_allclose(peak(evidence).relative[1:], expected, rtol=1e-5)


def test_the_estimated_rate_is_that_of_the_drawn_labels():
    rng = np.random.default_rng(0)
    is_present = rng.random((300, 300)) < 0.004
    ratio = np.exp(4 * rng.normal(4 * is_present) - 8).astype(np.float32)
    evidence = LabelRatios(
        np.stack([np.ones_like(ratio), ratio]), Prior(("none", "a"), np.ones(2) / 2)
    )
    assert estimate_rates(evidence).probabilities[1] == pytest.approx(is_present.mean(), rel=0.1)


def test_the_gaussian_fit_agrees_with_scipy():
    points = np.indices((13, 13)).reshape(2, -1).T - 6.0

    def model(_, level, down, across, height, scale, y, x):
        squares = ((points - [y, x]) ** 2).sum(1)
        return level + points @ [down, across] + height * np.exp(-squares / (2 * scale**2))

    truth = [20, 0.3, -0.2, 50, 1.8, 0.4, -0.3]
    samples = np.random.default_rng(0).normal(model(None, *truth))
    best, covariance = optimize.curve_fit(model, None, samples, truth)
    fit = fit_gaussians(
        samples[:, None], points, np.full((1, 1), 40), np.full((1, 1), 1.5), np.zeros((1, 2, 1))
    )
    ours = [fit.height.item(), fit.scale.item(), *fit.place.ravel()]
    np.testing.assert_allclose(ours, best[3:], rtol=5e-3)
    assert (fit.error * fit.variance).item() == pytest.approx(covariance[5, 5], rel=0.05)


@pytest.mark.parametrize(("nucleoplasm", "radius", "blur"), [(20, 16, 0), (70, 16, 1), (45, 24, 1)])
def test_foci_are_found_within_bright_nuclei_and_none_on_their_rims(nucleoplasm, radius, blur):
    rng, (y, x) = np.random.default_rng(5), np.indices((240, 240))
    light, foci = np.full(y.shape, 20.0), []
    for centre in (np.mgrid[40:240:80, 40:240:80].reshape(2, -1).T @ [1, 1j]).tolist():
        offset = (x + 1j * y - centre) * np.exp(1j * rng.uniform(0, np.pi))
        light += nucleoplasm * (np.hypot(offset.real / 1.2, offset.imag / 0.85) < radius)
        foci += [centre + 0.44 * radius * 1j**turn for turn in range(rng.integers(4))]
    for focus in foci:
        light += 60 * np.exp(-(abs(x + 1j * y - focus) ** 2) / (2 * 1.3**2))
    image = rng.normal(ndimage.gaussian_filter(light, blur), 4)
    spots = graphvision.load("spots", polarity="bright").run(image=image)["spots"]
    distances = abs((spots["x"] + 1j * spots["y"])[:, None] - np.array(foci))
    assert len(spots) == len(foci) and distances.min(0).max() < 1
    assert np.median(spots["sigma"]) == pytest.approx(np.hypot(1.3, blur), rel=0.1)
