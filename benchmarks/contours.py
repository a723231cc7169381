"""`contours` against scikit-image's `find_contours`, at contrast 100 and noise 5.

Usage: python benchmarks/contours.py [--speed]

The peer is told the true half-way level, and is run both plain and after smoothing.
"""

import sys
from collections import defaultdict
from functools import partial

import numpy as np
from scipy import ndimage
from skimage import measure
from timing import median_seconds, noisy_discs

import graphvision
from graphvision import Array
from graphvision_nodes.scenes.canvas import Canvas
from graphvision_nodes.scenes.shapes import Circle, HalfPlane, Shape

CONTOURS = graphvision.load("contours")
SCENES, EXPOSURES = 25, 4


def photograph(shape: Shape, blur: float, size: int = 96, fine: int = 4) -> Array:
    """A step from 60 to 160, blurred by a Gaussian lens and then averaged over each pixel."""
    x, y = ((centre + 0.5) * fine - 0.5 for centre in (shape.x, shape.y))
    canvas = Canvas((size * fine, size * fine), 60)
    canvas.paint(shape._replace(x=x, y=y, reach=shape.reach * fine), 160)
    light = ndimage.gaussian_filter(canvas.light[0], blur * fine)
    return light.reshape(size, fine, size, fine).mean((1, 3))


def depth(shape: Shape, x: Array, y: Array) -> Array:
    return shape.depth(x - shape.x, y - shape.y)


def peer(image: Array, smoothing: float) -> Array:
    """The x and y of its longest curve."""
    curves = measure.find_contours(ndimage.gaussian_filter(image, smoothing), 110)
    return np.asarray(max(curves, key=len)).T[::-1]


def trial(shape: str, blur: float) -> None:
    rng = np.random.default_rng(0)
    errors, scores = defaultdict(list), defaultdict(list)
    for _ in range(SCENES):
        x, y = rng.uniform(46, 50, 2)
        radius, angle = rng.uniform(8, 40), rng.uniform(0, 180)
        drawn = Circle(x, y, radius) if shape == "discs" else HalfPlane(x, y, -np.radians(angle))
        clean, distance = photograph(drawn, blur), partial(depth, drawn)
        for _ in range(EXPOSURES):
            image = np.rint(rng.normal(clean, 5))
            result = CONTOURS.run(image=image)
            points = result["contours"]
            errors["contours"] += [distance(points["x"], points["y"])]
            errors["find_contours"] += [distance(*peer(image, 0))]
            errors["find_contours, smoothed"] += [distance(*peer(image, 1))]
            scores["points"] += [errors["contours"][-1] / points["standard_error"]]
            if shape == "discs":
                fit = result["circles"]
                for name, truth in {"x": x, "y": y, "radius": radius}.items():
                    scores[f"circle {name}"] += [(fit[name] - truth) / fit[f"{name}_error"]]
            else:
                fit = result["lines"]
                scores["line offset"] += [distance(fit["x"], fit["y"]) / fit["offset_error"]]
                turn = (fit["angle"] - angle + 90) % 180 - 90
                scores["line angle"] += [turn / fit["angle_error"]]
    print(f"{shape}, lens blur {blur} px")
    for name, parts in errors.items():
        error = np.concatenate(parts)
        print(f"  {name:24} RMS {np.sqrt(np.mean(error**2)):.3f} px, bias {error.mean():+.3f}")
    for name, parts in scores.items():
        z = abs(np.concatenate(parts))
        print(
            f"  {name:24} 68% covers {np.mean(z < 1):.1%}, 95% {np.mean(z < 1.96):.1%} of {len(z)}"
        )


def speed(side: int) -> None:
    image = noisy_discs(side, sigma=5)
    edges = graphvision.load("edges").select("edges", "ridge", "orientation")
    jobs = {
        "contours": lambda: CONTOURS.run(image=image),
        "its edges alone": lambda: edges.run(image=image),
        "find_contours at one level": lambda: measure.find_contours(image, 110),
    }
    for name, seconds in zip(jobs, median_seconds(list(jobs.values()), 3), strict=True):
        print(f"{side} px square, {name}: {image.size / seconds / 1e6:.1f} Mpx/s")


if __name__ == "__main__":
    if "--speed" in sys.argv:
        speed(256)
        speed(1024)
    else:
        for kind in ("discs", "straight edges"):
            for lens in (0.0, 1.0):
                trial(kind, lens)
