"""An input keeps one folder of results, and its rows appear once, however its neighbours change."""

import ntpath
import os
import shutil
import sys
import threading
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
import tifffile

import graphvision
from graphvision.batches import names, writer
from graphvision.batches.lock import locked
from graphvision.cli.app import main
from jobs.support import contents, picture, put, rows

RELEASED = Path(__file__).with_name("release-0.1")  # `plate` and its results, by that release


def files_in(table):
    return [row["file"] for row in rows(table)]


@pytest.mark.parametrize("second", ["day2/f.png", "day0/f.png", "day1/f.bmp", "day1/F.png"])
def test_a_growing_folder_doubles_no_row(command, second):
    put("plate/day1/f.png", picture(0))
    command("plate", "-o", "out")
    before = contents("out/f")
    put(f"plate/{second}", picture(1))
    assert "1 done, 1 skipped" in command("plate", "-o", "out")[1].err
    assert (len(files_in("out/level.csv")), contents("out/f")) == (2, before)
    assert command("plate", "-o", "out", "--overwrite")[0] == 0
    assert len(files_in("out/level.csv")) == 2


def test_a_shrinking_folder_neither_doubles_nor_loses_a_row(command):
    days = [put(f"plate/day{n}/f.png", picture(n)) for n in (1, 2)]
    command("plate", "-o", "out")
    assert "1 skipped" in command(days[1], "-o", "out")[1].err
    days[0].unlink()
    assert "0 done, 1 skipped" in command("plate", "-o", "out")[1].err
    days[1].unlink()
    for day in (3, 4):
        put(f"plate/day{day}/f.png", picture(day))
        assert command("plate", "-o", "out", "--overwrite")[0] == 0
        shutil.rmtree(f"plate/day{day}")
    assert files_in("out/level.csv") == ["day1_f", "day2_f", "day4_f", "f"]


def test_inputs_and_results_can_be_moved(command, monkeypatch):
    for day in (1, 2):
        put(f"work/plate/day{day}/f.png", picture(day))
        command("work/plate", "-o", "work/out")
    monkeypatch.chdir(Path("work").rename("moved"))
    Path("plate").rename("raw")
    assert "0 done, 2 skipped" in command("raw", "-o", "out")[1].err
    put("raw/day1/f.png", picture(5))
    assert command("raw", "-o", "out", "--overwrite")[0] == 0
    assert files_in("out/level.csv") == ["day2_f", "f"]


def test_overwrite_still_gives_an_unrelated_input_the_folder_of_its_stem(command):
    command(put("a/f.png", picture(0)), "-o", "out")
    assert command(put("b/f.png", picture(1)), "-o", "out")[0] == 1
    assert command("b/f.png", "-o", "out", "--overwrite")[0] == 0
    assert list(Path("out").iterdir()) == [Path("out/f")]


@pytest.mark.parametrize("runs", [["plate"], ["plate/x.tif", "plate"], ["plate/*0.tif", "plate"]])
def test_a_series_and_a_file_named_like_it(command, runs):
    put("plate/x.series0.tif", picture(2))
    for seed, shape in enumerate([(40, 50), (20, 30)]):
        tifffile.imwrite("plate/x.tif", picture(seed, shape), append=True)
    assert [command(given, "-o", "out")[0] for given in runs] == [0] * len(runs)
    assert "0 done, 3 skipped" in command("plate", "-o", "out")[1].err
    assert len({row["value"] for row in rows("out/level.csv")}) == len(rows("out/level.csv")) == 3


def test_an_ome_tiff_in_several_files_is_one_input(command):
    planes = "".join(
        f'<TiffData FirstC="{c}" PlaneCount="1"><UUID FileName="{c}.ome.tif">{c}</UUID></TiffData>'
        for c in range(2)
    )
    for c in range(2):
        about = (
            f'<?xml version="1.0"?><OME UUID="{c}"><Image><Pixels DimensionOrder="XYCZT" SizeX="50"'
            f' SizeY="40" SizeC="2" SizeZ="1" SizeT="1" Type="uint8">{planes}'
            "</Pixels></Image></OME>"
        )
        tifffile.imwrite(f"{c}.ome.tif", picture(c), description=about, metadata=None)
    assert command(".", "-o", "out")[0] == 0
    assert files_in("out/level.csv") == ["0.ome"] * 2


@pytest.mark.parametrize("place", [".", "elsewhere"])
def test_the_results_of_release_0_1_are_resumed(command, monkeypatch, place):
    shutil.copytree(RELEASED, place, dirs_exist_ok=True)
    before = rows(table := f"{place}/results/found.csv")
    put(f"{place}/plate/day0/f.png", picture(2))
    arguments = [f"{place}/plate", "-o", f"{place}/results"]
    assert command(*arguments)[0] == 0
    assert [row for row in rows(table) if row["file"] != "day0_f"] == before
    assert files_in(f"{place}/results/level.csv") == ["day0_f", "f", "g"]
    assert "0 done, 3 skipped" in command(*arguments)[1].err


def test_results_of_release_0_1_that_would_differ_need_overwrite(command):
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    arguments, before = ["plate", "-o", "results", "--set", "cut=30"], contents("results")
    status, printed = command(*arguments)
    assert (status, printed.err.count("--overwrite"), contents("results")) == (1, 2, before)
    put("plate/day0/f.png", picture(2))
    assert command(*arguments, "--overwrite")[0] == 0
    assert files_in("results/level.csv") == ["day0_f", "f", "g"]


def test_overwrite_always_computes(spots, plate):
    called = []
    options = graphvision.RunOptions(cache="cache", observe=lambda *call: called.append(call))
    for overwrite, computes in [(False, True), (False, False), (True, True)]:
        called.clear()
        graphvision.run_files(spots, plate[0], "out", options, overwrite=overwrite)
        assert bool(called) == computes


def test_a_second_run_waits_for_the_first(spots, plate, monkeypatch):
    is_waiting, summaries = threading.Event(), []
    monkeypatch.setattr("graphvision.batches.lock._log.warning", lambda *_: is_waiting.set())
    second = threading.Thread(
        target=lambda: summaries.append(graphvision.run_files(spots, "plate", "out"))
    )
    with locked(Path("out")):
        second.start()
        assert is_waiting.wait(60)
        assert list(Path("out").iterdir()) == [Path("out/.lock")]
    second.join()
    assert len(summaries[0].done) == 6


def test_equal_stems_on_two_drives_of_windows(command, monkeypatch):
    files = [PureWindowsPath(drive, "/day/f.png") for drive in ("C:", "D:")]
    with monkeypatch.context() as patch:
        patch.setattr(names, "absolute", lambda path: path)
        assert list(names._distinct_stems(files).values()) == ["C_day_f", "D_day_f"]
    monkeypatch.setattr(os.path, "relpath", lambda *_: ntpath.relpath(*files))
    for expected in ("1 done", "1 skipped"):
        assert expected in command(put("a.png", picture(0)), "-o", "out")[1].err


def test_an_output_named_like_a_device_of_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert list(map(writer.file_stem, ["aux", "auxin"])) == ["aux_", "auxin"]


def test_no_file_is_open_or_mapped_when_it_is_renamed_or_deleted(command, monkeypatch):
    """Windows refuses that, so here it is refused whenever Linux lists the file as in use."""
    if not Path("/proc/self/maps").exists():
        pytest.skip("needs Linux")

    def refusing(real):
        def call(path, *rest, **keywords):
            held = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
            in_use = "\n".join([*held, Path("/proc/self/maps").read_text()])
            if path.name != ".lock" and str(path.absolute()) in in_use:
                raise PermissionError(13, "in use", str(path))
            return real(path, *rest, **keywords)

        return call

    for name in ("rename", "replace", "unlink"):
        monkeypatch.setattr(Path, name, refusing(getattr(Path, name)))
    np.save("a.npy", picture(0, (2, 40, 50)))
    for format in ("tiff", "npy", "zarr", "zarr"):
        assert command("a.npy", "-o", "out", "--format", format, "--overwrite")[0] == 0


def test_what_is_printed_to_a_file_is_utf_8(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["graphvision", "pipelines", "noise-levels"])
    with Path("copy.yaml").open("w", encoding="cp1252") as file:
        monkeypatch.setattr(sys, "stdout", file)
        with pytest.raises(SystemExit):
            main()
    copy, shipped = map(graphvision.load, ["copy.yaml", "noise-levels"])
    assert not Path("copy.yaml").read_bytes().isascii()
    assert copy.to_yaml() == shipped.to_yaml()
