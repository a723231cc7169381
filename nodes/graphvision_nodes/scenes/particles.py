"""Drawn electron micrographs of particles, as figures show them: with lettering and a scale bar."""

import numpy as np
from numpy.random import Generator

from graphvision import Array
from graphvision_nodes.scenes import faults
from graphvision_nodes.scenes.arrangements import arrangement
from graphvision_nodes.scenes.cameras import choose, log_uniform, up_to
from graphvision_nodes.scenes.objects import ObjectField, object_depth
from graphvision_nodes.scenes.stains import clouds

_FAMILIES = ("circle",) * 4 + ("ellipse", "blob", "blob", "rectangle", "polygon", "rod")
_FONTS = "DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "STIXGeneral", "STIXGeneralBol"
_LEAST_VISIBLE = 0.2  # of a particle, for it to be labelled


def _surface(rng: Generator, side: int, scale: float) -> Array:
    """A rough, porous or lumpy texture of about unit variance."""
    grain = clouds(rng, side, scale)
    return np.asarray(choose(rng, (2, grain), (1, 1.6 * abs(grain) - 1.3), (1, np.tanh(3 * grain))))


def _particles(rng: Generator, side: int, radius: float, is_scanned: bool) -> tuple[Array, Array]:
    """The light, at a contrast of about 1, and labels. Later particles lie on top."""
    family, thin = str(rng.choice(_FAMILIES)), rng.random()
    spacing = choose(rng, (3, rng.uniform(0.8, 1)), (2, rng.uniform(1, 1.3)))
    places = arrangement(rng, side, radius, spacing * (0.7 if family == "rod" else 1))
    if radius > 25 and rng.random() < 0.3:  # small ones beside them
        small = arrangement(rng, side, max(radius * log_uniform(rng, 0.04, 0.3), 3), 1.3)[:60]
        places = np.vstack([small, places])
    rough = up_to(rng, 0.7, 0.35) * _surface(
        rng, side, max(radius * log_uniform(rng, 0.02, 0.15), 0.6)
    )
    rim, width = up_to(rng, 0.7 if is_scanned else 0.35, 1), log_uniform(rng, 0.04, 0.3)
    lamp, dome = rng.normal(0, 0.25 * is_scanned, 2), up_to(rng, 0.7, 0.9)
    variety, shadow = up_to(rng, 0.7, 0.3), up_to(rng, 0.5 * is_scanned, 0.6)
    light, labels = np.zeros((side, side), np.float32), np.zeros((side, side), np.int32)
    areas = [1]
    for number, (x, y, own) in enumerate(places.tolist(), 1):
        box = tuple(
            slice(max(int(c - 1.6 * own), 0), min(int(c + 1.6 * own + 3), side)) for c in (y, x)
        )
        rows, columns = np.mgrid[box]
        depth = object_depth(rng, family, columns - x, rows - y, own, thin)
        cover, outward = (depth + 0.5).clip(0, 1), 1 - (depth / max(depth.max(), 1)).clip(0, 1)
        body = (
            1 - dome + dome * np.sqrt(1 - outward**2)
            if not is_scanned
            else 1 - dome * outward**2 / 2
        )
        body = body * (1 - 0.7 * rim) + rim * np.exp((outward - 1) / width)
        body = body + (lamp[0] * (columns - x) + lamp[1] * (rows - y)) / own + rough[box]
        light[box] -= shadow * np.exp(depth.clip(None, 0) / (0.15 * own)) * (light[box] + 0.3)
        # An electron beam passes through a thin particle, so those behind it show.
        behind = 0 if is_scanned else 0.6 * light[box]
        light[box] += cover * (body * rng.lognormal(0, variety) + behind - light[box])
        labels[box][depth > 0] = number
        areas.append(int((depth > 0).sum()))
    is_visible = np.bincount(labels.ravel(), minlength=len(areas)) > _LEAST_VISIBLE * np.array(
        areas
    )
    return light, labels * is_visible[labels]


def lettered(rng: Generator, grey: Array) -> Array:
    """An 8-bit plane with a panel's letter and a scale bar, in black or white."""
    from matplotlib import get_data_path
    from PIL import Image, ImageDraw, ImageFont

    picture, side = Image.fromarray(grey), min(grey.shape)
    pen, ink = ImageDraw.Draw(picture), int(choose(rng, (1, 0), (1, 255)))
    face = f"{get_data_path()}/fonts/ttf/{rng.choice(_FONTS)}.ttf"
    letter = choose(rng, (1, "{}"), (1, "({})"), (1, "{})")).format(rng.choice([*"abcdegABCDO"]))
    length = f"{rng.choice([1, 2, 5, 10, 20, 50, 100, 200, 500])} {rng.choice(['nm', 'μm'])}"
    for text, size in (letter, rng.uniform(0.05, 0.16)), (length, rng.uniform(0.035, 0.1)):
        font, at = ImageFont.truetype(face, size * side), rng.uniform(0, 0.85, 2) * grey.shape[::-1]
        left, top, right, bottom = pen.textbbox(tuple(at), text, font)
        thick = side * rng.uniform(0.005, 0.025)
        if rng.random() < 0.25:
            pen.rectangle((left - 5, top - 5, right + 5, bottom + 8 + thick), 255 - ink)
        pen.text(tuple(at), text, ink, font)
        if text == length:
            pen.rectangle(
                (left, bottom + 4, left + side * rng.uniform(0.1, 0.3), bottom + 4 + thick), ink
            )
    return np.asarray(picture)


def particles(seed: int) -> ObjectField:
    """Smooth or rough particles of a radius from 4 to 130 pixels, by scanning or transmission."""
    rng = np.random.default_rng([seed, *b"particles"])
    radius, is_scanned = log_uniform(rng, 4, 130), rng.random() < 0.5
    side = int(np.clip(rng.uniform(4, 16) * radius, 192, max(352, 3.2 * radius)))
    light, labels = _particles(rng, side, radius, is_scanned)
    support = up_to(rng, 0.7, 0.12) * _surface(rng, side, log_uniform(rng, 0.6, 6))
    light += support * (labels == 0 if is_scanned else 1)
    light += up_to(rng, 0.5, 0.3) * faults.smooth_field(rng, light.shape, 1.5 * side)
    light = faults.gaussian_blur(light[None], rng, rng.uniform(0.4, 1 + radius / 50))[0]
    light += log_uniform(rng, 0.01, 0.2) * clouds(rng, side, up_to(rng, 0.6, 1.2))
    gain = rng.uniform(60, 190)
    grey = rng.uniform(10, 245 - gain) + gain * (light if is_scanned else 1 - light)
    grey = faults.as_bytes(grey)
    grey = (lettered(rng, grey) if rng.random() < 0.7 else grey)[None]
    if rng.random() < 0.5:
        grey = faults.as_bytes(faults.compression(grey, rng, int(rng.integers(60, 95))))
    return ObjectField(grey, labels)
