"""Run the benchmarks, and write their tables into docs/benchmarks.md."""

import argparse
import sys
import time
from pathlib import Path

from benchmarks.catalogue import SECTIONS, measure
from benchmarks.child import ChildError, OverCapError, in_child
from benchmarks.machine import machine
from benchmarks.page import FAILED, PAGE, write_table
from benchmarks.settings import Settings

LONGEST_SECTION = 90  # times the cap of one run


def parse_arguments(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"all unless stated: {', '.join(SECTIONS)}")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the folder of public data")
    parser.add_argument(
        "--cap",
        type=int,
        default=Settings.cap,
        metavar="SECONDS",
        help="the longest timed run; edges get twice this, examples half (default: %(default)s)",
    )
    parser.add_argument("--quick", action="store_true", help="tiny sizes; write nothing")
    asked = parser.parse_args(words)
    if unknown := [name for name in asked.sections if name not in SECTIONS]:
        parser.error(f"unknown section {unknown[0]!r}; choose from {', '.join(SECTIONS)}")
    if asked.data and not asked.data.is_dir():
        parser.error(f"--data: there is no folder {asked.data}")
    if asked.cap < 1:
        parser.error("--cap is at least 1 second")
    return asked


def run_section(name: str, settings: Settings, page: Path) -> bool:
    """Measure in a fresh process and write the table. Says whether all went well."""
    try:
        rows = in_child(measure, name, settings, seconds=LONGEST_SECTION * max(settings.cap, 20))
    except (ChildError, OverCapError) as error:
        print(f"{error}\nThe table is left as it is.", file=sys.stderr)
        return False
    if rows and not settings.quick:
        write_table(page, name, rows)
        write_table(page, "machine", machine())
    return not any(FAILED in str(cell) for row in rows for cell in row.values())


def main(words: list[str] | None = None, page: Path = PAGE) -> int:
    asked = parse_arguments(words)
    settings = Settings(asked.quick, asked.data, asked.cap)
    failed, begun = [], time.perf_counter()
    for name in asked.sections or SECTIONS:
        print(name, flush=True)
        start = time.perf_counter()
        if not run_section(name, settings, page):
            failed.append(name)
        print(f"{name} took {time.perf_counter() - start:.0f} s\n", flush=True)
    print(f"{(time.perf_counter() - begun) / 60:.1f} minutes in all")
    if failed:
        print(f"These failed: {' '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Interrupted. The tables that were finished are written.")
