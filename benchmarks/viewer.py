"""From pressing Enter on a new `miss_cost` to the new picture on screen."""

import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.child import GRAPHVISION
from benchmarks.page import Row, figure
from benchmarks.races import SCENE_OF
from benchmarks.scenes import scene_inputs, write_inputs
from benchmarks.settings import MissingError, Settings

PIPELINES = "edges", "sher1987", "regions"
COSTS = 9, 8, 7, 6, 5, 4.5, 3, 2.5, 2
EDIT = """async (cost) => {
  const field = document.querySelector("[name=miss_cost]");
  const output = document.getElementById("output");
  const shown = new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error("no new picture came in a minute")), 60000);
    const watch = new MutationObserver(() => output.ariaBusy === "false" && resolve());
    watch.observe(output, {attributeFilter: ["aria-busy"]});
  });
  const start = performance.now();
  field.value = cost;
  field.dispatchEvent(new Event("input"));
  field.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter"}));
  await shown;
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


def _milliseconds(page: Page, name: str, settings: Settings) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        words = write_inputs(Path(folder), scene_inputs(SCENE_OF[name], settings.pick(2048, 128)))
        view = [*GRAPHVISION, "view", name, *words]
        with subprocess.Popen(view, stdout=subprocess.PIPE, text=True) as server:
            try:
                page.goto(server.stdout.readline())
                page.wait_for_selector("#output[aria-busy=false]", timeout=300_000)
                page.wait_for_timeout(settings.pick(10_000, 100))  # for the previews
                taken = []
                for cost in settings.pick(COSTS, COSTS[:2]):
                    taken.append(page.evaluate(EDIT, cost))
                    page.wait_for_timeout(300)
                return taken
            finally:
                server.terminate()


def response(settings: Settings) -> Iterator[Row]:
    if not (chromium := shutil.which("chromium")):
        raise MissingError("it needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1440, "height": 860})
        for name in settings.pick(PIPELINES, PIPELINES[:1]):
            taken = _milliseconds(page, name, settings)
            yield {
                "Pipeline": f"`{name}`",
                "Median, ms": figure(statistics.median(taken)),
                "Longest, ms": figure(max(taken)),
            }
