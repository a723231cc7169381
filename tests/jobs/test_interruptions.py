"""However a batch is stopped, all that looks finished is, and the same command resumes."""

import errno
import itertools
import os
from pathlib import Path

import pytest

from graphvision import RunOptions, run_files
from jobs.support import contents, picture, put, start, status_of

ARGUMENTS = ["plate", "-o", "out", "--threads", "1"]


def visible(folder):
    return {name: content for name, content in contents(folder).items() if name[0] != "."}


@pytest.mark.parametrize(("signal", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_signal_midway(command, plate, signal, status):
    Path("trap").write_text(signal)
    assert status_of(start(*ARGUMENTS)) == status
    assert "Traceback" not in Path("stderr").read_text()
    assert any(Path("out").glob(".*.partial")) == (signal == "SIGKILL")
    command("plate", "-o", "clean")
    clean = contents("clean")
    assert visible("out") == {name: clean[name] for name in clean if name[0] in "012"}
    assert "3 done, 3 skipped" in command(*ARGUMENTS)[1].err
    assert contents("out") == clean
    assert not any(Path("out").glob(".*"))


@pytest.mark.parametrize(
    ("signal", "status"), [("SIGKILL", 0), ("SIGINT parent", 130), ("SIGKILL parent", -9)]
)
def test_a_signal_to_a_batch_that_has_forked(command, plate, signal, status):
    for number in range(40):
        put(f"plate/more{number}.png", picture(number, (8, 8)))
    arguments = ["plate", "--only", "smooth", "--threads"]
    Path("trap").write_text(signal)
    assert status_of(start(*arguments, 2, "-o", "out")) == status
    assert "Traceback" not in Path("stderr").read_text()
    assert ("warning: plate/3.png: saturated" in Path("stderr").read_text()) or status
    assert status_of(start(*arguments, 2, "-o", "out")) == 0
    command(*arguments, 1, "-o", "clean")
    assert contents("out") == contents("clean")


def test_a_disk_that_fills_inside_a_file(command, plate):
    assert status_of(start(*ARGUMENTS, largest_file=4000)) == 1
    assert Path("stderr").read_text().count("could not be written") == 6
    assert contents("out") == {}
    assert command(*ARGUMENTS)[0] == command("plate", "-o", "clean")[0] == 0
    assert contents("out") == contents("clean")


def test_a_disk_that_fills_at_any_step_of_replacing_results(spots, plate, monkeypatch):
    def run(pipeline, out):
        return run_files(pipeline, plate[0], out, RunOptions(1), overwrite=True, overlays=False)

    def failing(real):
        def call(*arguments, **keywords):
            if next(steps) >= 0:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(*arguments, **keywords)

        return call

    changed = spots.set(cut=20)
    run(spots, "old")
    run(changed, "new")
    for last in itertools.count():
        run(spots, "out")
        steps = itertools.count(-last)
        with monkeypatch.context() as patch:
            for name in ("write_bytes", "replace"):
                patch.setattr(Path, name, failing(getattr(Path, name)))
            failures = run(changed, "out").failures
        if not failures:
            break
        assert "No space left" in failures[0]
        if '"complete": true' in Path("out/0/run.json").read_text():
            assert contents("out") == contents("old")
        assert run(changed, "out").done
        assert contents("out") == contents("new")
    assert last > 10
