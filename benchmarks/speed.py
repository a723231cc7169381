"""Every shipped pipeline by size, kind of image and interface, in turns with its peers."""

import math
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from numba.core.event import install_recorder

import graphvision
from benchmarks import peers, races
from benchmarks.child import Child, ChildError, OverCapError, set_caps, time_command
from benchmarks.page import FAILED, Row, figure, times
from benchmarks.scenes import scene_inputs, write_inputs
from benchmarks.settings import Settings
from benchmarks.timing import in_turns, seconds_of

PREPARATION = 600  # seconds, for drawing a scene and for compiling kernels
SIDES, WARM_UP_SIDE = (512, 2048), 128

Result = float | str  # seconds, or why there are none


class Entrant(NamedTuple):
    """A pipeline or a peer, and how it is run."""

    name: str
    scene: str
    colour: bool = False
    command: bool = False
    is_peer: bool = False


_inputs = lru_cache(2)(scene_inputs)


@cache
def _warmed_up(entrant: Entrant) -> Callable[[dict], object]:
    method = getattr(peers, entrant.name) if entrant.is_peer else graphvision.load(entrant.name).run

    def run(inputs: dict) -> object:
        return method(*inputs.values()) if entrant.is_peer else method(**inputs)

    run(scene_inputs(entrant.scene, WARM_UP_SIDE, entrant.colour))
    return run


def _from_python(entrant: Entrant, side: int, cap: int) -> float:
    """Runs in the child."""
    job = partial(_warmed_up(entrant), _inputs(entrant.scene, side, entrant.colour))
    set_caps(cap)
    with install_recorder("numba:compile") as compiled:
        seconds = seconds_of(job)
    return _from_python(entrant, side, cap) if compiled.buffer else seconds


def _from_command(entrant: Entrant, side: int, cap: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        inputs = _inputs(entrant.scene, side, entrant.colour)
        words = write_inputs(Path(folder), inputs, entrant.colour)
        return time_command("run", entrant.name, *words, "-o", f"{folder}/out", seconds=cap)


def _timed(child: Child, entrant: Entrant, side: int, cap: int) -> Result:
    try:
        if entrant.command:
            return _from_command(entrant, side, cap)
        return child.call(_from_python, entrant, side, cap, seconds=PREPARATION)
    except OverCapError as error:
        return f"over {cap} s" if str(error).endswith(" s") else str(error)
    except ChildError as error:
        print(f"{entrant} at {side}²: {error}", file=sys.stderr)
        return FAILED


def _run_race(race: races.Race, settings: Settings) -> dict[Entrant, dict[int, Result]]:
    entrants = [Entrant(peer, race.scene, is_peer=True) for peer in race.peers.values()] + [
        Entrant(name, race.scene, colour, command)
        for command in (False, True)
        for name in race.pipelines
        for colour in (False, True)
    ]
    results = {entrant: {} for entrant in entrants}
    with Child() as child:
        for side in settings.pick(SIDES, [WARM_UP_SIDE]):
            timers = [partial(_timed, child, each, side, settings.cap) for each in entrants]
            timed = [timer() for timer in timers] if settings.quick else in_turns(timers)
            for each, result in zip(entrants, timed, strict=True):
                results[each][side] = result
    return results


def _cell(result: Result) -> str:
    return result if isinstance(result, str) else figure(result)


def against(ours: Result, theirs: Result, cap: int) -> str:
    """How many times as fast as the peer, or a bound where one of the two passed the cap."""
    if not isinstance(ours, str):
        if not isinstance(theirs, str):
            return times(theirs / ours)
        return f"over {times(cap / ours)}" if theirs == f"over {cap} s" else "–"
    is_bounded = ours == f"over {cap} s" and not isinstance(theirs, str)
    return f"under {times(theirs / cap)}" if is_bounded else "–"


def _rows(race: races.Race, settings: Settings) -> Iterator[Row]:
    results = _run_race(race, settings)
    for name in race.pipelines:
        for side in results[Entrant(name, race.scene)]:
            grey, colour, grey_command, colour_command = (
                results[Entrant(name, race.scene, in_colour, command)][side]
                for command in (False, True)
                for in_colour in (False, True)
            )
            rivals = {
                title: results[Entrant(peer, race.scene, is_peer=True)][side]
                for title, peer in race.peers.items()
            }
            ranked = sorted(rivals.items(), key=lambda rival: (isinstance(rival[1], str), rival[1]))
            (title, fastest), *others = ranked or [("none", "")]
            slower = [f"{against(grey, theirs, settings.cap)} {peer}" for peer, theirs in others]
            yield {
                "Pipeline": f"`{name}`",
                "Side": side,
                "Grey, s": _cell(grey),
                "Colour, s": _cell(colour),
                "Command, grey, s": _cell(grey_command),
                "Command, colour, s": _cell(colour_command),
                "Fastest peer": title,
                "Peer, s": _cell(fastest),
                "Grey against it": against(grey, fastest, settings.cap),
                "Colour against it": against(colour, fastest, settings.cap),
            } | ({"Grey against the other peer": "; ".join(slower)} if slower else {})


def of_edges(settings: Settings) -> Iterator[Row]:
    return _rows(races.EDGES, replace(settings, cap=2 * settings.cap))


def of_tasks(settings: Settings) -> Iterator[Row]:
    for race in races.TASKS:
        yield from _rows(race, settings)


def of_examples(settings: Settings) -> Iterator[Row]:
    for race in races.EXAMPLES:
        yield from _rows(race, replace(settings, cap=math.ceil(settings.cap / 2)))
