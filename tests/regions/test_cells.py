"""The pipeline `cells`, and its nodes."""

import json

import numpy as np
import pytest
import tifffile
from skimage.graph import MCP_Geometric
from skimage.segmentation import expand_labels

import graphvision
from graphvision import Image, InputError, LabelMap, ProbabilityMap, RunOptions
from graphvision.runtime import blocks
from graphvision_nodes import fitting
from graphvision_nodes.evaluation.objects import ObjectCounts, score_objects
from graphvision_nodes.fitting.cells import add_drawn_nuclei
from graphvision_nodes.ops.propagation import propagated
from graphvision_nodes.regions.compartments import measure_compartments
from graphvision_nodes.regions.growing import grow_regions
from graphvision_nodes.regions.marking import region_size
from graphvision_nodes.scenes.cells import cell_field

UNFITTED = 7 * 10**8
Y, X = np.indices((144, 160))
APART = np.array([np.hypot(Y - y, X - x) for y, x in [(40, 40), (48, 80), (105, 110)]])
NUCLEI, CELLS = ((APART.argmin(0) + 1) * (APART.min(0) < radius) for radius in (9, 22))
DNA, PROTEIN = np.random.default_rng(0).poisson(
    [200 + 600 * (NUCLEI > 0), 200 + 300 * (CELLS > 0) - 150 * (NUCLEI > 0)]
)


@pytest.fixture(scope="module")
def cells():
    return graphvision.load("cells")


@pytest.mark.parametrize("size", [1, 8])
def test_each_pixel_goes_to_the_seed_that_scikit_image_finds_cheapest(size):
    cost = np.random.default_rng(0).lognormal(0, 1, (30 * size, 40 * size))
    seeds, cost[:, 35 * size] = np.zeros(cost.shape, int), np.inf
    places = size * np.array([(3, 4), (20, 9), (12, 30)])
    seeds[*np.transpose(places)] = 1, 2, 3
    totals = np.array([MCP_Geometric(cost).find_costs([tuple(place)])[0] for place in places])
    expected = (totals.argmin(0) + 1) * np.isfinite(totals.min(0))
    np.testing.assert_array_equal(propagated(seeds, cost), expected)


def test_seeds_keep_their_numbers_holes_close_and_an_object_without_one_joins_no_neighbour():
    interior = ProbabilityMap((1 - APART.min(0) / 22).clip(0).astype("f4"))
    seeds = LabelMap(np.array([0, 7, 0, 40], "i4")[NUCLEI])
    grown = grow_regions(seeds, interior, LabelMap(CELLS * (np.hypot(Y - 105, X - 124) > 4))).values
    assert np.mean(grown != np.array([0, 7, 0, 40])[CELLS]) < 0.001


@pytest.mark.parametrize(("radius", "halvings"), [(3, -1), (8, 0), (20, 1), (40, 2)])
def test_regions_are_brought_to_the_size_that_the_network_knows(radius, halvings):
    size = region_size(LabelMap((APART[2] < radius).astype("i4")))
    assert size == (pytest.approx(radius, rel=0.08), halvings)


def test_compartments_are_measured_above_a_sloping_background():
    """The outlines are too tight, so much of what lies just outside them is cytoplasm."""
    ground, tight = 200 + 0.05 * X, CELLS * (APART.min(0) < 14)
    picture = Image.convert(PROTEIN - 200 + ground)
    table = measure_compartments(LabelMap(tight), LabelMap(NUCLEI * (NUCLEI != 2)), picture)
    np.testing.assert_allclose(table["image_background"], [202, 204, 205.5], atol=2)
    np.testing.assert_allclose(table["image_ratio"], [0.5, np.nan, 0.5], atol=0.02)
    outer = picture.grey()[(tight == 3) & (NUCLEI == 0)] - table["image_background"][2]
    assert table["image_outer_sum"][2] == pytest.approx(outer.sum(), rel=1e-5)
    assert (table["outer_area"][2], table["inner_area"][1]) == (len(outer), 0)


def test_a_field_with_no_background_needs_a_stated_one():
    parts = LabelMap(APART.argmin(0) + 1), LabelMap(NUCLEI), Image.convert(500 - 150 * (NUCLEI > 0))
    with pytest.warns(UserWarning, match="state `background`"):
        assert np.isnan(measure_compartments(*parts)["image_ratio"]).all()
    np.testing.assert_allclose(measure_compartments(*parts, background=200)["image_ratio"], 0.5)


@pytest.mark.parametrize("stain", ["cytoplasm", "membranes", "unstained"])
def test_cells_are_found_from_each_kind_of_picture_and_hold_their_nuclei(cells, stain):
    counts, rings = ObjectCounts(), ObjectCounts()
    for image, body, truth in (cell_field(UNFITTED + n, stain) for n in range(3)):
        result = cells.run(image=image, body=body)
        nuclei, found = np.asarray(result["nuclei"]), np.asarray(result["cells"])
        np.testing.assert_array_equal(found[nuclei > 0], nuclei[nuclei > 0])
        assert list(result["measurements"]["label"]) == list(range(1, nuclei.max() + 1))
        counts += score_objects(found, truth)
        rings += score_objects(expand_labels(nuclei, 8), truth)
    assert counts.f_measure > max(0.65, rings.f_measure + 0.1)


def test_gain_offset_hot_pixels_and_margins_change_nothing(cells):
    hot = np.where((Y % 29 == 5) & (X % 31 == 7) & (CELLS == 0), 60000, PROTEIN)
    for image, body in [
        (DNA, 0.01 * PROTEIN + 1000),
        (DNA, hot),
        (DNA, PROTEIN * (X < 140)),
        (np.pad(DNA, 40), np.pad(PROTEIN, 40)),
    ]:
        table = cells.run(image=image, body=body)["measurements"]
        np.testing.assert_allclose(table["area"], np.bincount(CELLS.ravel())[1:], rtol=0.06)
        np.testing.assert_allclose(table["body_ratio"], 0.5, atol=0.03)


@pytest.mark.parametrize("has_body", [True, False])
def test_no_cell_enters_a_masked_area(cells, has_body):
    image = np.ma.masked_where(X > 122, DNA)
    result = cells.set(ring=9).run(image=image, body=PROTEIN if has_body else None)
    assert not np.asarray(result["cells"])[X > 122].any()
    assert list(result["measurements"]["at_border"]) == [False, False, True]


def test_without_a_body_a_cell_is_a_ring_and_no_network_looks_for_it(cells):
    called = []
    options = RunOptions(observe=lambda names, *_: called.extend(names))
    table = cells.set(ring=4).run(options, image=DNA, signal=PROTEIN)["measurements"]
    np.testing.assert_allclose(table["area"], np.pi * 13**2, rtol=0.08)
    np.testing.assert_allclose(table["signal_ratio"], 0.5, atol=0.03)
    assert "ringed" in called and "learned" not in called


@pytest.mark.parametrize("image", [np.zeros((1, 1)), np.random.default_rng(0).random((64, 64))])
def test_an_empty_field_has_no_rows(cells, image):
    table = cells.run(image=image, body=image)["measurements"]
    assert len(table) == 0 and "body_ratio" in table.columns


def test_a_body_of_another_size_is_refused(cells):
    with pytest.raises(graphvision.GraphvisionError, match="144"):
        cells.run(image=DNA, body=PROTEIN[:100])


def test_a_streamed_slide_gives_the_cells_of_the_whole_image(cells, tmp_path, monkeypatch):
    image, body, _ = cell_field(UNFITTED, "membranes", 256)
    tifffile.imwrite(tmp_path / "slide.tif", np.stack([image, body]), imagej=True)
    whole = cells.run(image=image, body=body)
    monkeypatch.setattr(blocks, "BLOCK_PIXELS", 128**2)
    channel = {"image": 0, "body": 1}
    summary = graphvision.run_files(cells, tmp_path / "slide.tif", tmp_path / "o", channel=channel)
    assert not summary.failures and not cells.whole_image_nodes
    found, nuclei = (tifffile.imread(tmp_path / f"o/slide/{n}.tif") for n in ("cells", "nuclei"))
    np.testing.assert_array_equal(found[nuclei > 0], nuclei[nuclei > 0])
    pairs = np.unique([found.ravel(), np.ravel(whole["cells"])], axis=1)
    assert pairs.shape[1] == found.max() + 1 > 10
    outlines = json.loads((tmp_path / "o/slide/cells.geojson").read_text())
    assert len(outlines["features"]) == found.max()


def test_fitting_teaches_the_cells_and_leaves_the_nuclei(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.tile(PROTEIN, (4, 1)).astype("u2"))
    tifffile.imwrite(
        tmp_path / "a_mask.tif",
        np.vstack([(CELLS + 3 * n) * (CELLS > 0) for n in range(4)]).astype("u2"),
    )
    with pytest.raises(InputError, match=r"body/a\.tif"):
        fitting.fit("cells", tmp_path, steps=1)
    add_drawn_nuclei(tmp_path, tmp_path / "taught")
    seen = set()
    result = fitting.fit("cells", tmp_path / "taught", steps=1, progress=lambda n, *_: seen.add(n))
    assert seen == {"contrast", "learned", "pieces"} and "F of cells" in result.after
