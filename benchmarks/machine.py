"""The table that says where and when the figures were measured."""

import os
import platform
import re
from datetime import date
from importlib.metadata import distributions
from pathlib import Path

from benchmarks.page import Row

MEMORY = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")  # in bytes
LIBRARIES = (
    "graphvision numpy scipy numba onnxruntime"
    " scikit-image opencv-contrib-python-headless simpleitk pymaxflow"
)


def machine() -> list[Row]:
    about = Path("/proc/cpuinfo").read_text("utf-8")
    model = re.search(r"model name\s*: (.*)", about)
    vectors = ", with AVX-512" if "avx512f" in about else ""
    versions = {each.name.lower(): each.version for each in distributions()}
    libraries = [f"{name} {versions[name]}" for name in LIBRARIES.split() if name in versions]
    facts = {
        "Processor": f"{model[1] if model else platform.machine()}{vectors}",
        "Size": f"{len(os.sched_getaffinity(0))} cores, {MEMORY / 1e9:.0f} GB of memory",
        "Software": ", ".join([f"Python {platform.python_version()}", *libraries]),
        "Date": f"{date.today():%B %Y}",
    }
    return [facts]
