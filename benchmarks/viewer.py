"""From pressing Enter on a new `miss_cost` to the new picture on screen, for a 2048² image.

With a file's name as argument, it takes the manual's screenshot instead.
"""

import contextlib
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright
from timing import noisy_discs

EDIT = """async (cost) => {
  const field = document.querySelector("[name=miss_cost]");
  const output = document.getElementById("output");
  const shown = new Promise((resolve) => {
    const watch = new MutationObserver(() => output.ariaBusy === "false" && resolve());
    watch.observe(output, {attributeFilter: ["aria-busy"]});
  });
  const start = performance.now();
  field.value = cost;
  field.dispatchEvent(new Event("change"));
  await shown;
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


@contextlib.contextmanager
def viewing(page: Page, pipeline: str, side: int) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(image := Path(folder, "discs.npy"), noisy_discs(side))
        view = [sys.executable, "-m", "graphvision", "view", pipeline, image]
        with subprocess.Popen(view, stdout=subprocess.PIPE, text=True) as server:
            try:
                page.goto(server.stdout.readline())
                page.wait_for_selector("#output[aria-busy=false]")
                yield
            finally:
                server.terminate()


def measure(page: Page, pipeline: str) -> None:
    times = []
    with viewing(page, pipeline, 2048):
        page.wait_for_timeout(10_000)  # for the previews
        for cost in (9, 8, 7, 6, 5, 4.5, 3, 2.5, 2):
            times.append(page.evaluate(EDIT, cost))
            page.wait_for_timeout(500)
    print(f"{pipeline:10}median {statistics.median(times):.0f} ms, most {max(times):.0f}")


def screenshot(page: Page, path: str) -> None:
    with viewing(page, "sher1987", 512):
        page.click("#zoom-in")
        frame = page.locator("#picture").bounding_box()
        scale = frame["width"] / 512
        page.mouse.click(frame["x"] + 297.5 * scale, frame["y"] + 183.5 * scale)
        page.wait_for_timeout(3000)
        page.screenshot(path=path)


def main() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 860})
        if sys.argv[1:]:
            screenshot(page, sys.argv[1])
        else:
            for pipeline in ("edges", "sher1987", "regions"):
                measure(page, pipeline)


if __name__ == "__main__":
    main()
