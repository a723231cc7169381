"""The dissertation's figures, drawn from our measurements."""

from collections.abc import Callable, Sequence

from graphvision_nodes.evaluation.comparison import RATES
from graphvision_nodes.evaluation.plots import TITLES, Panel, line_charts, picture_grid
from graphvision_nodes.evaluation.studies import (
    NOISE_LEVELS,
    SETTINGS,
    USUAL_NOISE,
    WINDOWS,
    Measurements,
)
from graphvision_nodes.scenes.scene import CLUTTERED_SCENES

_SIZES = [f"{w}×{w}, σ=12" for w in WINDOWS]


def _against_noise(
    measured: Measurements,
    operators: Sequence[str],
    figure: int | None,
    measure: str = "error_rate",
    kind: str | None = None,
) -> Panel:
    kinds = [kind] if kind else CLUTTERED_SCENES
    curves: dict[str, dict[float, float]] = {
        name: {noise: measured.rate(name, noise, measure, kinds) for noise in NOISE_LEVELS}
        for name in operators
    }
    rates = [rate for curve in curves.values() for rate in curve.values()]
    title = (
        TITLES[measure] + (f", {kind}" if kind else "") + (f" (Fig. {figure})" if figure else "")
    )
    return Panel(title, curves, logarithmic=max(rates) > 8 * min(rates) > 0)


def _against_setting(measured: Measurements, name: str, setting: str) -> Panel:
    curve = {
        value: measured.rate(f"{name}, {setting} {value}", USUAL_NOISE, kinds=["circles"])
        for value in SETTINGS[name, setting]
    }
    return Panel("Total error rate, circles at noise 12", {name: curve}, f"{name}'s {setting}")


def _six_panels(
    measured: Measurements, operators: Sequence[str], figures: Sequence[int | None]
) -> bytes:
    """The three rates on all scenes, and then the total on each kind."""
    views = [*((rate, None) for rate in RATES), *(("error_rate", k) for k in CLUTTERED_SCENES)]
    numbered = zip(figures, views, strict=True)
    return line_charts([_against_noise(measured, operators, n, *view) for n, view in numbered])


def _three_rates(measured: Measurements, operators: Sequence[str], first: int) -> list[Panel]:
    return [_against_noise(measured, operators, *numbered) for numbered in enumerate(RATES, first)]


def _decisions(
    measured: Measurements, operators: Sequence[str], scenes: Sequence[tuple[int, str]]
) -> bytes:
    return picture_grid(
        [
            {
                f"{kind}, noise {noise}": measured.pictures["image", noise, kind],
                **{name: measured.pictures[name, noise, kind] for name in operators},
            }
            for noise, kind in scenes
        ]
    )


def _noise(measured: Measurements) -> bytes:
    operators = [*_SIZES, *(f"{w}×{w}, tuned" for w in WINDOWS)]
    return _six_panels(measured, operators, [26, 27, 31, 28, 29, 30])


def _baselines(measured: Measurements) -> bytes:
    operators = ["5×5, tuned", "5×5, σ=12", "Sobel", "Nalwa", "Nalwa, offset 0.5", "Canny"]
    settings = [_against_setting(measured, *setting) for setting in SETTINGS]
    return line_charts([*_three_rates(measured, operators, 39), *settings])


def _combined_noise(measured: Measurements) -> bytes:
    tunings = ["σ=4", "σ=8", "σ=12", "σ=16", "tuned", "σ combined"]
    return line_charts(_three_rates(measured, [f"5×5, {tuning}" for tuning in tunings], 71))


def _combined_windows(measured: Measurements) -> bytes:
    """Redraws Figs. 79 to 82, whose captions are missing from the scan."""
    return _six_panels(measured, [*_SIZES, "windows combined, σ=12"], [None] * 6)


def _figure_70(measured: Measurements) -> bytes:
    scenes = [(noise, "circles") for noise in (4, 12, 20)]
    return _decisions(measured, ["5×5, tuned", "5×5, σ combined", "5×5, σ=12"], scenes)


def _figure_78(measured: Measurements) -> bytes:
    scenes = [(USUAL_NOISE, kind) for kind in CLUTTERED_SCENES]
    return _decisions(measured, ["5×5, σ=12", "windows combined, σ=12", "9×9, σ=12"], scenes)


STUDIES: dict[str, Callable[[Measurements], bytes]] = {
    "noise": _noise,
    "baselines": _baselines,
    "combined-noise": _combined_noise,
    "combined-windows": _combined_windows,
    "figure-70": _figure_70,
    "figure-78": _figure_78,
}
