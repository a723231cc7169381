"""The page, in headless Chromium."""

import base64
import io
import re
import shutil

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

import graphvision
from graphvision.cli.app import build

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error and ask for nothing beyond its own address."""
    page, faults = browser.new_page(viewport={"width": 1300, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))

    def visit(url):
        own = (url.partition("?")[0], "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(url)
        settle(page)
        return page

    yield visit
    page.close()
    assert faults == []


def settle(page):
    expect(page.locator("#output")).to_have_attribute("aria-busy", "false")


def choose(page, title):
    page.locator("#graph .node:has(path)").filter(has=page.get_by_text(title, exact=True)).click()
    settle(page)


def shown_mask(page):
    png = base64.b64decode(page.get_attribute("#picture", "src").partition(",")[2])
    return (np.asarray(PIL.Image.open(io.BytesIO(png))) == (255, 196, 0)).all(-1)


def set_field(page, key, text):
    page.fill(f"[name='{key}']", text)
    page.keyboard.press("Enter")


def test_click_zoom_pan_and_ask_why(url, visit, image):
    page = visit(url)
    choose(page, "step ×12")
    page.select_option("#values", "step[sigma=8,window=7]")
    expect(page.locator("#caption")).to_have_text("Likelihood, 96 × 80")
    choose(page, "edges")
    edges = np.asarray(graphvision.load("sher1987").run(image=image)["edges"])
    assert np.array_equal(shown_mask(page), edges)
    before = page.locator("#picture").bounding_box()
    page.click("#zoom-in")
    page.mouse.move(600, 400)
    page.mouse.down()
    page.mouse.move(640, 400)
    page.mouse.up()
    box = page.locator("#picture").bounding_box()
    assert box["width"] == pytest.approx(1.5 * before["width"], abs=1)
    assert box["x"] == pytest.approx(before["x"] - before["width"] / 4 + 40, abs=1)
    x, scale = 20 + edges[45, 20:].argmax(), box["width"] / 96
    page.mouse.click(box["x"] + (x + 0.5) * scale, box["y"] + 45.5 * scale)
    for text in (f"x {x}, y 45", "edgestrue", "boundary/90", "step[sigma=8,window=9]"):
        expect(page.locator("#pixel")).to_contain_text(text)


def test_edit_save_and_follow_the_file(url, visit, source, image):
    page = visit(url)
    choose(page, "edges")
    set_field(page, "miss_cost", "-2")
    expect(page.locator("#parameters")).to_contain_text("should be greater than 0")
    set_field(page, "miss_cost", "20")
    expect(page.locator("#status")).to_contain_text("Ran 1 of")
    settle(page)
    page.click("#save")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("Saved")
    saved = graphvision.load(source.with_name("mine-edited.yaml"))
    assert "miss_cost: 20" in saved.to_yaml()
    assert np.array_equal(shown_mask(page), saved.run(image=image)["edges"])

    text = source.read_text("utf-8")
    source.write_text(text.replace("use: decide", "use: <b>decid"), "utf-8")
    expect(page.locator(".faulty")).to_contain_text("use: <b>decid")
    expect(page.locator(".faulty + .problem")).to_contain_text("did you mean 'decide'")
    source.write_text(text.replace("[4, 8, 12, 16]", "[8]"), "utf-8")
    expect(page.locator("#graph")).to_contain_text("step ×3")
    expect(page.locator("#picture")).to_be_visible()


def test_a_report_stands_alone_and_keeps_text_as_text(visit, source, image):
    markup = "</script><img src=x> $& ${title}"
    source.write_text(source.read_text("utf-8").replace("The dissertation", markup), "utf-8")
    file, out = source.with_name("<i>&amp;.png"), source.with_name("report.html")
    PIL.Image.fromarray(image).save(file)
    arguments = ["report", str(source), str(file), "-o", str(out), "--set", "miss_cost=3"]
    assert CliRunner().invoke(build(), arguments, catch_exceptions=False).exit_code == 0
    page = visit(out.as_uri())
    assert page.title() == "mine · <i>&amp;.png"
    expect(page.locator("#parameters")).to_contain_text(markup)
    expect(page.locator("#save")).to_be_hidden()
    expect(page.locator(".card[title='step ×12'] small")).to_have_text(re.compile(r"[\d.]+ m?s"))
    expect(page.locator(".card[title='step ×12'] img")).to_be_attached()
    choose(page, "edges")
    expected = graphvision.load("sher1987", miss_cost=3).run(image=image)["edges"]
    assert np.array_equal(shown_mask(page), expected)
    page.click("[aria-controls=source]")
    expect(page.locator("#source")).to_contain_text("miss_cost: 3")
