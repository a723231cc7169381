"""From pressing Enter on a new `miss_cost` to the new picture on screen, for a 512² image.

With a file's name as argument, it also takes the manual's screenshot.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright
from timing import noisy_discs

EDIT = """async (cost) => {
  const field = document.querySelector("[name=miss_cost]");
  const picture = document.getElementById("picture");
  const loaded = new Promise((resolve) => picture.addEventListener("load", resolve, {once: true}));
  const start = performance.now();
  field.value = cost;
  field.dispatchEvent(new Event("change"));
  await loaded;
  await picture.decode();
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


def measure(page: Page) -> list[float]:
    page.click(".card[title=edges]")
    page.wait_for_timeout(1000)  # for the previews
    return [page.evaluate(EDIT, cost) for cost in (9, 8, 7, 6, 5, 4, 3, 2.5, 2)]


def screenshot(page: Page, path: str) -> None:
    page.click(".card[title=probability]")
    page.click("#zoom-in")
    frame = page.locator("#picture").bounding_box()
    scale = frame["width"] / 512
    page.mouse.click(frame["x"] + 297.5 * scale, frame["y"] + 183.5 * scale)
    page.wait_for_timeout(1500)
    page.screenshot(path=path)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        np.save(image := Path(folder, "discs.npy"), noisy_discs(512))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 860})
        for pipeline in ("edges", "sher1987"):
            view = [sys.executable, "-m", "graphvision", "view", pipeline, image]
            with subprocess.Popen(view, stdout=subprocess.PIPE, text=True) as server:
                try:
                    page.goto(server.stdout.readline())
                    times = measure(page)
                    if sys.argv[1:]:
                        screenshot(page, sys.argv[1])
                finally:
                    server.terminate()
            print(f"{pipeline:10}median {statistics.median(times):.0f} ms, most {max(times):.0f}")


if __name__ == "__main__":
    main()
