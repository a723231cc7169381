"""Marks lie where they belong, and all of the page can be reached, in a headless browser."""

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import graphvision as gv
from graphvision.cli.app import build
from pages import decoded, discs

CHOSEN = "#grid-body [aria-selected=true] td"
Y, X = np.indices((96, 128))


def noisy(clean):
    return np.random.default_rng(0).normal(clean, 3).clip(0, 255).astype(np.uint8)


def chosen(page, column):
    expect(page[CHOSEN].first).to_be_visible()
    cells = zip(
        page["#grid-head th"].all_inner_texts(), page[CHOSEN].all_inner_texts(), strict=True
    )
    return float(dict(cells)[column])


def test_a_result_lies_on_the_image_that_it_came_from(open_session, visit, image, tmp_path):
    def is_on(picture):
        return np.corrcoef(picture[..., 2].ravel(), image.ravel())[0, 1] > 0.5

    def ground():
        page.settle()
        return decoded(page.get_attribute("#ground", "src"))

    signal = noisy(30 + 150 * np.exp(-((X - 30) ** 2 + (Y - 36) ** 2) / 5))
    page = visit(open_session("foci", image=image, signal=signal))
    page.choose("counted")
    assert not is_on(ground())
    page.click("#display summary")
    page.select_option("#grounds", "image")
    assert is_on(ground())
    page.fill("#white", "0.5")
    expect(page["#ground"]).to_have_css("filter", "brightness(2) contrast(1)")
    page.select_option("#grounds", "")
    page.select_option("#values", "counted.counts")
    assert is_on(ground())
    page.choose("selected")
    expect(page.field("nuclei.min_area").locator("[type=range]")).to_be_visible()

    for name, values in {"a.png": image, "b.png": signal}.items():
        PIL.Image.fromarray(values).save(tmp_path / name)
    words = ["run", "foci", tmp_path / "a.png", "--input", f"signal={tmp_path / 'b.png'}"]
    assert CliRunner().invoke(build(), [*map(str, words), "-o", f"{tmp_path}/out"]).exit_code == 0
    overlays = {p.name.split("-")[0]: p for p in tmp_path.glob("out/**/*overlay*")}
    found = {name: is_on(np.asarray(PIL.Image.open(path))) for name, path in overlays.items()}
    assert found == {"regions": True, "nuclei": True, "foci": False}


def test_a_click_chooses_the_object_that_it_hits_and_the_panel_agrees(open_session, visit):
    def box(x, y):
        return (abs(X - x) < 22) & (abs(Y - y) < 12)

    scene = noisy(np.where(box(74, 56), 200, np.where(box(44, 42), 130, 50)))
    template = np.where(box(64, 48), 200, 50).astype(np.uint8)[28:68, 34:94]
    page = visit(open_session("find", image=scene, template=template))
    for x, y, centre in [(30, 38, 44), (90, 62, 74), (60, 35, 44)]:
        page.mouse.click(*page.place(x, y))
        assert chosen(page, "x") == pytest.approx(centre, abs=1)
        expect(page["#pixel"]).to_contain_text(f"Object {chosen(page, 'number'):g} has probability")
    page.mouse.click(*page.place(110, 12))
    expect(page["#pixel"]).to_contain_text("No candidate lies here")
    expect(page[CHOSEN]).to_have_count(0)


def test_a_click_near_the_end_of_a_filament_chooses_it(open_session, visit):
    long, short = np.exp(-((Y - 30) ** 2) / 4), np.exp(-((Y - 50) ** 2) / 4) * (abs(X - 25) < 18)
    page = visit(open_session("lines", image=noisy(40 + 120 * (long + short))))
    page.choose("measurements")
    page.mouse.click(*page.place(20, 30))
    assert chosen(page, "y") == pytest.approx(30, abs=1)


def test_a_row_leads_to_its_arc_by_keyboard(open_session, visit):
    page = visit(
        open_session("contours", image=noisy(60 + 120 * (np.hypot(X - 64, Y - 160) < 130)))
    )
    page.choose("circles")
    page.focus("#stage")
    before = page["#picture"].bounding_box()
    page.keyboard.press("ArrowRight")
    assert page["#picture"].bounding_box()["x"] < before["x"]
    for key in ["+"] * 3 + ["ArrowDown"] * 12:
        page.keyboard.press(key)
    page.focus("#grid")
    page.keyboard.press("ArrowDown")
    assert chosen(page, "radius") == pytest.approx(130, abs=5)
    frame, (x, y) = page["#stage"].bounding_box(), page.place(64, 30)
    assert 0 < x - frame["x"] < frame["width"]
    assert 0 < y - frame["y"] < frame["height"]


def test_a_row_leads_to_its_section_and_stays_chosen(open_session, visit):
    z = np.arange(16)[:, None, None]
    volume = noisy(30 + 150 * np.exp(-((X - 30) ** 2 + (Y - 36) ** 2 + (z - 3) ** 2) / 5))
    page = visit(open_session("spots", image=gv.Image(volume[:, None], axes="Z")))
    page["#grid-body tr"].first.click()
    expect(page["#subject"]).to_contain_text("z 3 of")
    page.fill("#planes [name=z]", "4")
    expect(page["#subject"]).to_contain_text("z 4 of")
    page.settle()
    assert chosen(page, "z") == pytest.approx(3, abs=0.3)


def test_names_and_legends_say_what_they_show_at_any_width(open_session, visit, image):
    page = visit(open_session("edges", image=image))
    expect(page["#legend"]).to_have_text("edges")
    page.mouse.click(*page.place(50, 34))
    expect(page["#pixel"]).to_contain_text("Not reported: ridge gives 0. That")
    page.choose("step ×2")
    is_whole = """(part) => {
      const [box, room] = [part, part.closest("main")].map((p) => p.getBoundingClientRect());
      const wanted = part.matches("select") ? 7 * part.value.length : part.scrollWidth;
      const fits = part.scrollHeight <= box.height + 1 && wanted <= box.width + 1;
      return fits && box.right <= room.right;
    }"""
    for width in (880, 1000, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        for part in ("#values", "#caption", "#legend"):
            assert page[part].evaluate(is_whole), (width, part)

    page = visit(open_session("motion", image=image, next=np.roll(discs(), 2, -1)))
    expect(page["#legend .wheel"]).to_be_visible()
    assert "conic" in page["#legend .wheel"].evaluate("wheel => wheel.style.background")
