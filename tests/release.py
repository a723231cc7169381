"""Install the last commit as a wheel and from its git URL, and use each as a newcomer would.

Usage: python tests/release.py [PIP_ARGUMENT...]

Each install gets a fresh environment outside the checkout. The arguments are added to both, for
example to name a CPU build of PyTorch, which is gigabytes smaller than the default one.
"""

import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
IMAGES, DISCS = 5, 9
DRAW = f"""
import pathlib, numpy as np, PIL.Image
rng, (y, x) = np.random.default_rng(0), np.indices((144, 144))
for number in range({IMAGES}):
    labels = np.zeros(x.shape, np.uint8)
    for disc in range({DISCS}):
        row, column = 48 * np.array(divmod(disc, 3)) + rng.uniform(20, 28, 2)
        labels[np.hypot(y - row, x - column) < rng.uniform(9, 14)] = disc + 1
    image = rng.normal(50 + 100 * (labels > 0), 8).clip(0, 255).astype(np.uint8)
    for kind, array in ("images", image), ("labels", labels):
        pathlib.Path("discs", kind).mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(array).save(f"discs/{{kind}}/{{number}}.png")
"""
COUNT_OUTLINES = """
import numpy as np, PIL.Image, scipy.ndimage
edges = np.asarray(PIL.Image.open("edges/0/edges.png"))
print(scipy.ndimage.label(edges, np.ones((3, 3)))[1])
"""


def run(folder: Path, *words: object) -> str:
    """What a command prints. Nothing of the checkout or of earlier runs is within its reach."""
    hidden = "PYTHONPATH", "NUMBA_CACHE_DIR"
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    done = subprocess.run(
        list(map(str, words)), cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    )
    print(done.stdout, end="", flush=True)
    if done.returncode:
        sys.exit(f"Failed with status {done.returncode}: {' '.join(map(str, words))}")
    return done.stdout


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        sys.exit(f"{what}: {found}, but {wanted} was expected")


def check(requirement: str, pip_arguments: list[str]) -> None:
    print(f"Installing {requirement}", flush=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        python, graphvision = (folder / "venv/bin" / each for each in ("python", "graphvision"))

        def count_objects(out: str, *options: str) -> int:
            run(folder, graphvision, "run", "regions", "discs/images", "-o", out, *options)
            with (folder / out / "measurements.csv").open(encoding="utf-8") as table:
                return len(list(csv.DictReader(table)))

        run(folder, sys.executable, "-m", "venv", "venv")
        run(
            folder,
            python,
            "-m",
            "pip",
            "install",
            "-q",
            "--no-compile",
            requirement,
            *pip_arguments,
        )
        run(folder, python, "-c", DRAW)

        run(folder, graphvision, "run", "edges", "discs/images/0.png", "-o", "edges")
        expect("Outlines from edges", int(run(folder, python, "-c", COUNT_OUTLINES)), DISCS)
        expect("Objects from regions", count_objects("shipped"), IMAGES * DISCS)

        run(folder, graphvision, "fit", "regions", "discs", "--steps", 10, "-o", "mine.npz")
        taught = count_objects("taught", "--set", "weights=mine.npz")
        expect("Objects with the fitted weights", taught, IMAGES * DISCS)


def main(pip_arguments: list[str]) -> None:
    # Older versions of pip refuse a named requirement whose URL has no host.
    repository = ROOT.as_uri().replace("file://", "git+file://localhost")
    url = f"{repository}@{run(ROOT, 'git', 'rev-parse', 'HEAD').strip()}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(folder, sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", url)
        check(f"{next(folder.glob('*.whl'))}[fit]", pip_arguments)
    check(f"graphvision[fit] @ {url}", pip_arguments)
    print("Both installs work.")


if __name__ == "__main__":
    main(sys.argv[1:])
