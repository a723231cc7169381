import sys

import pytest

import graphvision
from graphvision.cli.app import main
from jobs.support import PLUGIN, SPOTS, picture, put


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def spots():
    graphvision.load_plugin(PLUGIN)
    return graphvision.load(SPOTS)


@pytest.fixture
def plate():
    """Six pictures in the folder `plate`. The fourth springs the trap, if one is armed."""
    pictures = [picture(seed) for seed in range(6)]
    pictures[3][20, 20] = 255
    return [put(f"plate/{number}.png", pixels) for number, pixels in enumerate(pictures)]


@pytest.fixture
def command(monkeypatch, capsys):
    """`graphvision run` in this process: its exit status and what it printed."""

    def run(*arguments, pipeline=SPOTS):
        words = ["graphvision", "run", pipeline, "--plugin", PLUGIN, *arguments]
        monkeypatch.setattr(sys, "argv", list(map(str, words)))
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, capsys.readouterr()

    return run
