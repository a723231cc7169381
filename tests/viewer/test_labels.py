"""Painted labels, and the folder that they are kept in."""

import numpy as np
import pytest

import graphvision as gv
from graphvision.viewer.labels import UNLABELLED, Labels
from graphvision_nodes.evaluation.labelled import find_pairs, read_pair

SQUARE = [(10, 10), (30, 10), (30, 30), (10, 30), (10, 10)]


@pytest.fixture
def labels(tmp_path, image):
    return Labels(tmp_path, "a", gv.Image(image[None], pixel_size=(2, 2), unit="µm"), "objects")


def files(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_folder_is_read_as_labelled_images(labels, tmp_path, image):
    labels.paint("paint", SQUARE, 1)
    labels.paint("background", [(50, 20), (60, 20)], 1)
    [pair] = find_pairs(tmp_path)
    example = read_pair(*pair)
    inside = np.zeros(image.shape, bool)
    inside[10:31, 10:31] = True
    assert np.array_equal(example.image, image)
    assert example.image.pixel_size == (2, 2)
    assert np.array_equal(example.truth.regions > 0, inside)
    inside[20, 50:61] = True
    assert np.array_equal(example.truth.scored, inside)


def test_strokes_extend_join_split_remove_and_unlabel(labels):
    def row():
        return labels.numbers[20, [20, 40, 50, 60]].tolist()

    labels.paint("paint", SQUARE, 1)
    labels.paint("paint", [(60, 20)], 5)
    labels.paint("paint", [(20, 20), (40, 20)], 3)
    assert row() == [1, 1, UNLABELLED, 2]
    labels.paint("paint", [(40, 20), (60, 20)], 3)
    assert row() == [1, 1, 1, 1]
    labels.paint("background", [(50, -5), (50, 500)], 1)
    assert row() == [1, 1, 0, 2]
    labels.paint("remove", [(20, 20)], 1)
    labels.paint("erase", [(40, 20)], 1)
    assert row() == [0, UNLABELLED, 0, 2]


def test_a_result_fills_only_what_is_unlabelled_and_all_can_be_undone(labels, tmp_path):
    found = np.zeros((96, 128), np.int32)
    found[5:25, 5:25], found[50:60, 50:60] = 1, 2
    labels.paint("paint", SQUARE, 1)
    labels.adopt(found)
    assert labels.numbers[[7, 20, 55, 90], [7, 20, 55, 90]].tolist() == [0, 1, 3, 0]
    with pytest.raises(gv.InputError, match="shows lines"):
        labels.adopt(found > 0)
    labels.undo()
    labels.undo()
    assert labels.is_empty
    assert not files(tmp_path)


def test_lines_are_not_filled_and_are_taken_up_again(tmp_path, labels):
    labels.kind = "lines"
    labels.paint("paint", SQUARE, 1)
    labels.paint("background", [(20, 20)], 5)
    again = Labels(tmp_path, "a", labels.image, "objects")
    assert (again.kind, (again.numbers == 1).sum()) == ("lines", 80)
    assert np.array_equal(again.numbers, labels.numbers)


def test_labels_of_another_picture_or_program_are_left_alone(labels, tmp_path, image):
    labels.paint("paint", SQUARE, 1)
    (tmp_path / "labels" / "A-2.tif").write_bytes(b"someone's")
    before = files(tmp_path)
    other = Labels(tmp_path, "a", gv.Image(image[None] // 2), "objects")
    assert other.is_empty
    other.paint("paint", [(5, 5)], 3)
    assert other.name == "a-3"
    assert before.items() <= files(tmp_path).items()


def test_a_folder_that_cannot_be_written_refuses_the_stroke(tmp_path, labels):
    (tmp_path / "images").write_text("a file")
    with pytest.raises(gv.InputError, match="cannot be written"):
        labels.paint("paint", SQUARE, 1)
    assert labels.is_empty
