"""Tensors that release 0.1 saved open with the same values."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pytest

from graphvision import Table, read_tensor, registry

FOLDER = Path(__file__).with_name("release-0.1")


def check(value, tree, arrays):
    """Everything that the file holds is in the value."""
    match tree:
        case {"array": name}:
            np.testing.assert_array_equal(value, arrays[name], strict=True)
        case {"fields": fields}:
            for name, field in fields.items():
                check(getattr(value, name), field, arrays)
        case {"mapping": pairs}:
            assert isinstance(value, Mapping)
            for key, item in pairs:
                check(value[key], item, arrays)
        case {"tuple": items} | {"list": items}:
            for part, item in zip(value, items, strict=True):
                check(part, item, arrays)
        case _:
            assert value == tree


def check_file(path):
    with np.load(path) as arrays:
        check(value := read_tensor(path), json.loads(arrays["graphvision.json"])["value"], arrays)
    return value


@pytest.mark.filterwarnings("ignore:.*no longer")
@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.stem)
def test_every_field_is_kept(path):
    check_file(path)


def test_a_likelihood_with_no_support_keeps_its_logarithms():
    with np.load(path := FOLDER / "Likelihood-disc_edges.npz") as arrays:
        expected = np.log(arrays["relative"], dtype=float) + arrays["log_scale"]
    np.testing.assert_array_equal(read_tensor(path), expected)


def test_a_type_that_is_gone_or_has_other_fields_still_opens(monkeypatch):
    kinds = {"Table": Table, "Noise": Table}
    monkeypatch.setattr(registry, "tensor_types", lambda: kinds)
    with pytest.warns(UserWarning, match="no longer"):
        noise, contours = check_file(FOLDER / "Noise.npz"), check_file(FOLDER / "Contours.npz")
    assert noise.type_name == "Noise"
    assert len(contours["x"]) == len(np.asarray(contours)) > 0
