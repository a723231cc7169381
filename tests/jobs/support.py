"""What the tests of jobs share."""

import csv
import multiprocessing
import os
import resource
import signal
import sys
from pathlib import Path

import numpy as np
from PIL import Image as Pillow

from graphvision.cli.app import main

PLUGIN = Path(__file__).with_name("plugin.py")
SPOTS = Path(__file__).with_name("spots.yaml")


def start(*arguments, pipeline=SPOTS, plugin=PLUGIN, largest_file=None):
    """`graphvision run` in a process of its own, forked from one that has the imports done."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["graphvision.cli.app", "imagecodecs", "pytest", "tifffile"])
    words = list(map(str, ["graphvision", "run", pipeline, "--plugin", plugin, *arguments]))
    process = context.Process(target=_main, args=(words, largest_file))
    process.start()
    return process


def _main(words, largest_file):
    sys.argv, sys.dont_write_bytecode, os.environ["TRAP"] = words, True, "trap"
    sys.stderr = Path("stderr").open("a")  # noqa: SIM115
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    main()


def status_of(process):
    process.join()
    return process.exitcode


def picture(seed, shape=(40, 50)):
    """No pixel is 255, which springs the plug-in's trap."""
    return np.random.default_rng(seed).integers(0, 255, shape, np.uint8)


def put(path, pixels):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Pillow.fromarray(pixels).save(path)
    return path


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def contents(folder):
    """Every file below, hidden ones too. Of a record, only its presence counts."""
    return {
        path.relative_to(folder).as_posix(): path.name == "run.json" or path.read_bytes()
        for path in sorted(Path(folder).rglob("*"))
        if path.is_file()
    }
