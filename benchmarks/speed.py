"""Every shipped pipeline and every node, by size, kind of input and interface, beside its peer.

    python benchmarks/speed.py [PIPELINE...] [--sizes 256,2048,4096] [--nodes]

Ratios above 1 mean faster than the peer. `find` has its peer in matching.py. The command line's
time includes starting Python, reading a TIFF and writing every result.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import tifffile
from skimage import feature, measure
from timing import median_seconds, noisy_discs

import graphvision
from graphvision.graph import Ref
from graphvision.language.sources import shipped_pipelines
from graphvision.runtime.plan import plan
from graphvision.runtime.run import run
from regions import peer as otsu_watershed

TEMPLATE = np.pad(np.tri(40, 56, dtype=np.uint8) * 150, 12) + 50
KINDS = {
    "8-bit": lambda grey: grey,
    "16-bit": lambda grey: grey.astype(np.uint16) * 16,
    "float": lambda grey: grey.astype(np.float32) / 255,
    "colour": lambda grey: np.dstack([grey, grey[::-1], grey.T]),
}
RANGES = {"16-bit": (0, 4080), "float": (0, 1)}


def opencv_canny(grey: np.ndarray) -> object:
    return cv2.Canny(cv2.GaussianBlur(grey, (0, 0), 1.7), 16, 28, L2gradient=True)


SKIMAGE = "scikit-image Canny", partial(feature.canny, sigma=2)
PEERS = {
    "edges": SKIMAGE,
    "sher1987": SKIMAGE,
    "photo": SKIMAGE,
    "edges-fast": ("OpenCV Canny", opencv_canny),
    "regions": ("Otsu, watershed", otsu_watershed),
    "contours": ("find_contours", partial(measure.find_contours, level=128)),
}


def command_seconds(name: str, image: np.ndarray, params: dict) -> float:
    with tempfile.TemporaryDirectory() as folder:
        tifffile.imwrite(Path(folder, "in.tif"), image)
        tifffile.imwrite(Path(folder, "part.tif"), TEMPLATE)
        words = [sys.executable, "-m", "graphvision", "run", name, "in.tif", "-o", "out"]
        words += [f"--set={key}={list(value)}" for key, value in params.items()]
        words += ["--input=template=part.tif"] if name == "find" else []
        start = time.perf_counter()
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start


def time_pipeline(name: str, grey: np.ndarray, kind: str) -> None:
    loaded, image = graphvision.load(name), KINDS[kind](grey)
    if kind in RANGES and "range" in loaded.document.params:
        params = {"range": RANGES[kind]}
    elif kind == "8-bit" or name in (*PEERS, "find", "partition"):
        params = {}
    else:
        return  # an example whose settings are in 8-bit grey levels
    inputs = {"image": image} | ({"template": TEMPLATE} if name == "find" else {})
    peer, peer_job = PEERS.get(name, ("", None))
    jobs = [
        partial(loaded.set(**params).run, **inputs),
        *([partial(peer_job, grey)] if peer else []),
    ]
    ours, *theirs = median_seconds(jobs, rounds=9 if len(grey) < 1000 else 3)
    beside = f"{theirs[0] / ours:6.2f}x {peer} on 8-bit" if peer else ""
    line = f"{name:15}{len(grey):5} {kind:7}{grey.size / ours / 1e6:8.1f}"
    print(f"{line}{command_seconds(name, image, params):8.2f}  {beside}", flush=True)


def time_nodes(grey: np.ndarray) -> None:
    """Each node's dearest instance in the shipped and the tests' pipelines, on one thread."""
    worst: Counter[str] = Counter()
    graphs = Path(__file__).parents[1].glob("tests/graphs/*.yaml")
    for path in [*shipped_pipelines().values(), *graphs]:
        graph, spent = graphvision.load(path).graph, Counter()

        def observe(names, seconds, _, spent=spent):
            spent.update(dict.fromkeys(names, seconds / len(names)))

        given = {n: TEMPLATE if n == "template" else grey for n in graph.inputs}
        inputs = {Ref(name): kind.convert(given[name]) for name, kind in graph.inputs.items()}
        schedule = plan(graph, [ref for each in graph.instances.values() for ref in each.outputs])
        for watcher in (None, observe):
            run(schedule, inputs, graphvision.RunOptions(threads=1, observe=watcher))
        for name, seconds in spent.items():
            worst |= {graph.instances[name].node.name: seconds}
    for name, seconds in worst.most_common():
        print(f"{name:24}{len(grey):5}{seconds / grey.size * 1e9:10.2f} ns a pixel")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipelines", nargs="*")
    parser.add_argument("--sizes", default="256,2048,4096")
    parser.add_argument("--nodes", action="store_true", help="time the nodes only")
    options = parser.parse_args()
    images = [noisy_discs(int(side)) for side in options.sizes.split(",")]
    names = [n for n in shipped_pipelines() if "image" in graphvision.load(n).graph.inputs]
    if not options.nodes:
        print(f"{'pipeline':15} side {'input':7}   Mpx/s  command s")
        for name in options.pipelines or names:
            for grey in images:
                for kind in KINDS:
                    time_pipeline(name, grey, kind)
    for grey in images if options.nodes or not options.pipelines else []:
        time_nodes(grey)


if __name__ == "__main__":
    main()
