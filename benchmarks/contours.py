"""`contours` beside scikit-image's `find_contours`, at contrast 100 and noise 5."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

import graphvision
from benchmarks.page import Row
from benchmarks.peers import find_contours
from benchmarks.settings import UNFITTED_SEED, Settings
from graphvision import Array
from graphvision_nodes.scenes.canvas import Canvas
from graphvision_nodes.scenes.shapes import Circle, HalfPlane, Shape

CONDITIONS = list(itertools.product(("Discs", "Straight edges"), (0, 1)))
EXPOSURES = 4  # of each shape


def _photograph(shape: Shape, blur: float, size: int = 96, fine: int = 4) -> Array:
    """A step from 60 to 160, blurred by a Gaussian lens and then averaged over each pixel."""
    x, y = ((centre + 0.5) * fine - 0.5 for centre in (shape.x, shape.y))
    canvas = Canvas((size * fine, size * fine), 60)
    canvas.paint(shape._replace(x=x, y=y, reach=shape.reach * fine), 160)
    light = ndimage.gaussian_filter(canvas.light[0], blur * fine)
    return light.reshape(size, fine, size, fine).mean((1, 3))


def _pictures(kind: str, blur: float, settings: Settings) -> Iterator[tuple[Shape, float, Array]]:
    """A shape, its radius or its angle in degrees, and a noisy picture of it."""
    rng = np.random.default_rng(UNFITTED_SEED)
    for _ in range(settings.pick(25, 1)):
        x, y = rng.uniform(46, 50, 2)
        size = rng.uniform(8, 40) if kind == "Discs" else rng.uniform(0, 180)
        shape = Circle(x, y, size) if kind == "Discs" else HalfPlane(x, y, -np.radians(size))
        clean = _photograph(shape, blur)
        for _ in range(EXPOSURES):
            yield shape, size, np.rint(rng.normal(clean, 5))


def _distance(shape: Shape, x: Array, y: Array) -> Array:
    return shape.depth(x - shape.x, y - shape.y)


def _coverage(scores: list[Array]) -> str:
    """How often the truth lies in the 95% interval, from errors divided by standard errors."""
    return f"{np.mean(abs(np.concatenate(scores)) < 1.96):.1%}"


def accuracy(settings: Settings) -> Iterator[Row]:
    pipeline = graphvision.load("contours").select("contours")
    for kind, blur in CONDITIONS:
        errors, scores = defaultdict(list), []
        for shape, _, image in _pictures(kind, blur, settings):
            points = pipeline.run(image=image)["contours"]
            errors["`contours`"].append(error := _distance(shape, points["x"], points["y"]))
            scores.append(error / points["standard_error"])
            for title, smoothing in {"`find_contours`": 0, "The same, smoothed": 1}.items():
                y, x = max(find_contours(image, 110, smoothing), key=len).T
                errors[title].append(_distance(shape, x, y))
        row = {"Scene": kind, "Blur": blur}
        for title, parts in errors.items():
            error = np.concatenate(parts)
            row[title] = f"{np.sqrt(np.mean(error**2)):.3f} / {error.mean():+.3f}"
        yield row | {"Truth in the 95% interval": _coverage(scores)}


def fits(settings: Settings) -> Iterator[Row]:
    pipeline = graphvision.load("contours")
    for kind, blur in CONDITIONS:
        scores = defaultdict(list)
        for shape, size, image in _pictures(kind, blur, settings):
            result = pipeline.run(image=image)
            if kind == "Discs":
                fit = result["circles"]
                errors = {
                    name: fit[name] - true
                    for name, true in {"x": shape.x, "y": shape.y, "radius": size}.items()
                }
            else:
                fit = result["lines"]
                turn = (fit["angle"] - size + 90) % 180 - 90
                errors = {"offset": _distance(shape, fit["x"], fit["y"]), "angle": turn}
            for name, error in errors.items():
                scores[name].append(error / fit[f"{name}_error"])
        covered = ", ".join(f"`{name}` {_coverage(parts)}" for name, parts in scores.items())
        yield {"Scene": kind, "Blur": blur, "Truth in the 95% interval": covered}
