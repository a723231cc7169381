"""Every section, in the order in which they run: the headline figures first.

Each is a function that takes `Settings` and yields the rows of the page's table of the same name.
"""

from pkgutil import resolve_name

from benchmarks.page import Row
from benchmarks.settings import MissingError, Settings

SECTIONS = {
    "white-noise": "edges:in_white_noise",
    "cameras": "edges:through_cameras",
    "nuclei": "regions:accuracy",
    "steadiness": "regions:steadiness",
    "cells": "cells:accuracy",
    "photographs": "photo:accuracy",
    "classes": "classes:accuracy",
    "find": "find:accuracy",
    "defects": "defects:accuracy",
    "speed-edges": "speed:of_edges",
    "threads": "threads:waste_and_serial_share",
    "start-up": "start_up:runs",
    "memory": "memory:added",
    "real-spots": "real_spots:accuracy",
    "spots": "features:spots",
    "real-lines": "features:real_lines",
    "lines": "features:lines",
    "motion": "features:motion",
    "tracks": "tracks:accuracy",
    "speed-tracks": "tracks:speed",
    "contours": "contours:accuracy",
    "contour-fits": "contours:fits",
    "surfaces": "volumes:surfaces",
    "embryos": "volumes:embryos",
    "calibration": "calibration:of_tables",
    "vertical-lines": "vertical_lines:accuracy",
    "field-solvers": "fields:solvers",
    "field-linking": "fields:linking",
    "models": "models:rates",
    "commands": "start_up:other_commands",
    "batches": "batches:folder",
    "viewer": "viewer:response",
    "streaming": "streaming:slides_and_stacks",
    "speed-tasks": "speed:of_tasks",
    "speed-examples": "speed:of_examples",
}


def measure(name: str, settings: Settings) -> list[Row]:
    """A section's rows, printed as they come. There are none if what it needs is missing."""
    rows = []
    try:
        for row in resolve_name(f"benchmarks.{SECTIONS[name]}")(settings):
            if not rows:
                print(" ", " | ".join(row))
            print(" ", " | ".join(map(str, row.values())), flush=True)
            rows.append(row)
    except MissingError as error:
        print(f"  The table is left as it is: {error}.", flush=True)
        return []
    return rows
