"""A damaged or oversized file gives an error that names it, never a picture filled with zeros."""

import json
import os
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image as Pillow

from graphvision import InputError, read_image

STACK = np.random.default_rng(0).integers(0, 256, (5, 48, 64), np.uint8)


def pillow(format, **options):
    return lambda path: Pillow.fromarray(STACK[0]).save(path, format, **options)


def tiff(**options):
    return lambda path: tifffile.imwrite(path, STACK, **options)


def pages(path):
    first, *rest = map(Pillow.fromarray, STACK)
    first.save(path, "tiff", save_all=True, append_images=rest)


WRITERS = {
    **{format: pillow(format) for format in ("png", "jpeg", "bmp", "ppm", "webp", "gif")},
    "libtiff": pillow("tiff", compression="tiff_lzw"),
    "pages": pages,
    "shaped": tiff(),
    "imagej": tiff(imagej=True),
    "imagej with one page": tiff(imagej=True, truncate=True),
    "imagej compressed": tiff(imagej=True, compression="zlib"),
    "ome": tiff(ome=True),
    "tiled": tiff(tile=(16, 16), compression="zlib", metadata=None),
    "npy": lambda path: np.save(path, STACK),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_cut_anywhere_is_refused_or_whole(tmp_path, kind):
    WRITERS[kind](path := tmp_path / "cut.npy")
    content, whole, refused = path.read_bytes(), np.asarray(read_image(path)), 0
    for length in [*range(0, 12, 3), *np.linspace(12, len(content) - 1, 24, dtype=int)]:
        path.write_bytes(content[:length])
        try:
            np.testing.assert_array_equal(read_image(path), whole, strict=True)
        except InputError as error:
            assert str(error).startswith(f"{path}: ")
            refused += 1
    assert refused > 20


def test_missing_tiles(tmp_path):
    tiles = [STACK[0, :16, :16], None, STACK[0, :16, :16], STACK[0, :16, :16]]
    tifffile.imwrite(tmp_path / "a.tif", iter(tiles), shape=(32, 32), dtype="u1", tile=(16, 16))
    with pytest.raises(InputError, match=r"a\.tif: tiles of page 0 are missing"):
        read_image(tmp_path / "a.tif")


def test_missing_companion(tmp_path):
    data = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="1"><UUID FileName="{c}.ome.tif">urn:uuid:{c}'
        "</UUID></TiffData>"
        for c in range(2)
    )
    for c in range(2):
        about = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"'
            f' UUID="urn:uuid:{c}"><Image ID="Image:0"><Pixels DimensionOrder="XYCZT" Type="uint8"'
            f' SizeX="64" SizeY="48" SizeC="2" SizeZ="1" SizeT="1">{data}</Pixels></Image></OME>'
        )
        tifffile.imwrite(tmp_path / f"{c}.ome.tif", STACK[c], description=about, metadata=None)
    np.testing.assert_array_equal(read_image(tmp_path / "0.ome.tif"), STACK[:2])
    (tmp_path / "1.ome.tif").unlink()
    with pytest.raises(InputError, match=r"0\.ome\.tif: .*companion"):
        read_image(tmp_path / "0.ome.tif")


def test_a_mistyped_zarr_path_creates_nothing(tmp_path):
    (tmp_path / "empty.zarr").mkdir()
    for name, cause in [("typo.zarr", "No such file"), ("empty.zarr", "no Zarr store")]:
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read_image(tmp_path / name)
    assert list(tmp_path.rglob("*")) == [tmp_path / "empty.zarr"]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([[{}]]), "pickled"),
        (np.zeros((4, 4), complex), "real numbers"),
        (np.zeros(9), "rows and columns"),
        (np.zeros((0, 9)), "rows and columns"),
        (np.zeros((32, 32, 2)), "2 channels last"),
    ],
)
def test_arrays_that_are_no_images(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=rf"a\.npy: .*{cause}"):
        read_image(tmp_path / "a.npy")


def oversized(folder):
    """Small or sparse files whose headers claim too much, with the limit that each must name."""

    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 50_000, 50_000, 8, 0, 0, 0, 0))
    (folder / "png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"0"))
    (folder / "pgm").write_bytes(b"P5 50000 50000 255 ")
    pillow("jpeg")(folder / "jpeg")
    small, large = struct.pack(">HH", 48, 64), struct.pack(">HH", 50_000, 50_000)
    (folder / "jpeg").write_bytes((folder / "jpeg").read_bytes().replace(small, large, 1))
    tifffile.imwrite(folder / "tiff", STACK[0], metadata=None)
    with tifffile.TiffFile(folder / "tiff", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages[0].tags[tag].overwrite(10**6)
    with (folder / "npy").open("wb") as file:
        about = {"descr": "u1", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, about)
    zarr.create_array(folder / "zarr", shape=(10**6, 10**6), dtype="u1")
    zarr.create_array(folder / "planes", shape=(10**7, 2, 2), dtype="u1")
    zarr.create_array(folder / "chunk", shape=(9, 9), chunks=(10**5, 10**5), dtype="u1")
    pillow("png")(folder / "long")
    os.truncate(folder / "long", 2**32 + 1)
    with zipfile.ZipFile(folder / "npz", "w") as archive:
        archive.writestr("graphvision.json", "{}")
        archive.writestr("a.npy", "")
        archive.getinfo("a.npy").file_size = 2**40
    limits = dict.fromkeys(["png", "pgm", "jpeg", "chunk"], 2**30)
    limits |= dict.fromkeys(["tiff", "npy", "zarr"], 2**38)
    return limits | {"planes": 10**6, "long": 2**32, "npz": 2**36}


REFUSALS = """
import json, resource, sys, graphvision
from graphvision.files.read import open_input
resource.setrlimit(resource.RLIMIT_DATA, (600 << 20, 600 << 20))
def refusal(read, name):
    try:
        read(name)
    except graphvision.InputError as error:
        return str(error)
told = {name: refusal(open_input, name) for name in sys.argv[1:]}
print(json.dumps(told | {"whole": refusal(graphvision.read_image, "zarr")}))
"""


def test_each_limit_refuses_under_a_memory_cap(tmp_path):
    limits = oversized(tmp_path)
    command = [sys.executable, "-c", REFUSALS, *limits]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    told = json.loads(subprocess.check_output(command, cwd=tmp_path, env=one_thread))
    for name, limit in (limits | {"whole": 2**30}).items():
        assert told[name].endswith(f"the limit is {limit:,}"), name


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["png", "jpeg", "webp", "bmp", "gif"])
def test_pillows_own_limit_neither_applies_nor_changes(tmp_path, monkeypatch, format):
    pillow(format)(path := tmp_path / "a")
    monkeypatch.setattr(Pillow, "MAX_IMAGE_PIXELS", 100)
    assert read_image(path).extent == (48, 64)
    assert Pillow.MAX_IMAGE_PIXELS == 100


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str
)
def test_a_jpeg_whose_scan_ends_early(tmp_path, options):
    pillow("jpeg", **options)(path := tmp_path / "a.jpg")
    content, whole = path.read_bytes(), np.asarray(read_image(path))
    path.write_bytes(content[:-2] + bytes(30) + content[-2:])  # padding does no harm
    np.testing.assert_array_equal(read_image(path), whole)
    path.write_bytes(content[:-200] + content[-2:])
    with pytest.raises(InputError, match=r"a\.jpg: it is damaged"):
        read_image(path)


def test_a_tiff_whose_jpeg_strip_ends_early(tmp_path):
    pillow("tiff", compression="jpeg")(path := tmp_path / "a.tif")
    assert read_image(path).extent == (48, 64)
    with tifffile.TiffFile(path) as file:
        middle = file.pages[0].dataoffsets[0] + 500
    content = path.read_bytes()
    path.write_bytes(content[:middle] + b"\xff\xd9" + content[middle + 2 :])
    with pytest.raises(InputError, match=r"a\.tif: it is damaged"):
        read_image(path)
