"""The page loses no work, in a headless browser."""

import threading
from urllib.parse import unquote

import numpy as np
import pytest
from playwright.sync_api import expect

import graphvision as gv
from pages import rewrite


@pytest.fixture
def page(session, visit):
    return visit(session)


def test_edit_save_and_follow_the_file(page, source, image):
    page.set("miss_cost", "20")
    expect(page["#status"]).to_contain_text("Ran 1 of")
    expect(page["#save"]).to_have_attribute("title", "Not saved: --set miss_cost=20")
    page.click("#save")
    page.keyboard.press("Enter")
    expect(page["#status"]).to_contain_text("Saved")
    expect(page["#save"]).to_have_attribute("title", "")
    saved = gv.load(source.with_name("mine-edited.yaml"))
    assert "miss_cost: 20" in saved.to_yaml()
    assert np.array_equal(page.mask(), saved.run(image=image)["edges"])

    rewrite(source, "use: decide", "use: <b>decid")
    expect(page[".faulty"]).to_contain_text("use: <b>decid")
    expect(page[".faulty + .problem"]).to_contain_text("did you mean 'decide'")
    rewrite(source, "use: <b>decid", "use: decide")
    rewrite(source, "[4, 8, 12, 16]", "[8]")
    expect(page["#graph"]).to_contain_text("step ×3")
    expect(page["#picture"]).to_be_visible()


def test_a_refused_value_is_explained_and_can_be_taken_back(page):
    page.set("miss_cost", "-2")
    error = page.field("miss_cost").locator(".error")
    expect(error).to_have_text("miss_cost cannot be -2. It takes: number > 0.")
    expect(page["[name=miss_cost]"]).to_have_value("-2")
    page.keyboard.press("Escape")
    expect(page["[name=miss_cost]"]).to_have_value("1")
    expect(error).to_be_hidden()


def test_a_run_that_finishes_leaves_typing_alone(page, session, source, monkeypatch):
    gate, run = threading.Event(), session._run
    monkeypatch.setattr(session, "_run", lambda *given: gate.wait(30) and run(*given))
    page.fill("[name=miss_cost]", "5")
    page.keyboard.press("Enter")
    page.keyboard.type("0.2")
    gate.set()
    expect(page["#status"]).to_contain_text("Ran 1 of")
    rewrite(source, "params:\n", "params:\n  spare: 1\n")
    expect(page["[name=spare]"]).to_be_visible()
    page.keyboard.type("5")
    expect(page["[name=miss_cost]"]).to_have_value("50.25")
    page.keyboard.press("Enter")
    expect(page["#save"]).to_have_attribute("title", "Not saved: --set miss_cost=50.25")


def test_reset_undoes_the_slider_and_a_typed_wire(page):
    field, before = page.field("miss_cost"), page.mask()
    slider = field.locator("[type=range]")
    start, box = slider.input_value(), slider.bounding_box()
    page.mouse.move(round(box["x"] + box["width"] / 2), round(box["y"] + 8))
    page.mouse.down()
    page.mouse.move(round(box["x"] + box["width"] - 20), round(box["y"] + 8), steps=3)
    expect(field.locator(".reset")).to_be_visible()
    page.settle()
    page.mouse.up()
    assert not np.array_equal(page.mask(), before)
    field.locator(".reset").click()
    expect(page["[name=miss_cost]"]).to_have_value("1")
    expect(slider).to_have_value(start)
    assert np.array_equal(page.mask(), before)

    page.set("miss_cost", "scale.gain")
    expect(page["#graph"]).to_contain_text("miss_cost: float")
    field.locator(".reset").click()
    expect(page["[name=miss_cost]"]).to_have_value("1")
    expect(page["#graph"]).not_to_contain_text("miss_cost: float")


def test_an_edit_that_the_file_rules_out_is_dropped_and_named(page, source):
    page.set("miss_cost", "5")
    page.choose("prior")
    page.set("prior.probability", "0.2")
    page.choose("probability")
    page.set("probability.label", "none")
    rewrite(source, "use: label_probability, belief: all", "use: model_fit, model: all")
    expect(page["#notice"]).to_contain_text("probability.label=none")
    expect(page["#status"]).to_have_class("good")
    kept = "Not saved: --set miss_cost=5 --set prior.probability=0.2"
    expect(page["#save"]).to_have_attribute("title", kept)


def test_a_nested_file_that_is_made_later_is_noticed(page, source):
    text = source.read_text("utf-8")
    rewrite(source, "nodes:\n", "nodes:\n  inner: {use: ./later.yaml, image: image}\n")
    expect(page[".problem"]).to_contain_text("there is no pipeline file")
    source.with_name("later.yaml").write_text(text, "utf-8")
    expect(page["#graph .cluster"]).to_contain_text("inner")
    expect(page["#status"]).to_have_class("good")


def test_changes_outlast_an_absent_server_and_reach_it_when_it_is_back(page, session):
    page.set("miss_cost", "5")
    page.evaluate("() => { window.real = fetch; fetch = () => Promise.reject(new TypeError()) }")
    expect(page["#status"]).to_have_text("The server has stopped")
    expect(page["#notice"]).to_contain_text("These changes are not saved: --set miss_cost=5")
    assert "miss_cost: 5" in unquote(page.get_attribute("#notice a", "href"))
    leaving = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    assert page.evaluate(leaving)
    page.set("miss_cost", "7")
    page.click(".card[title=belief]")

    page.evaluate("() => { fetch = real }")
    expect(page["#notice"]).to_be_hidden()
    expect(page["#status"]).to_have_class("good")
    expect(page["#caption"]).to_contain_text("Posterior")
    expect(page["#save"]).to_have_attribute("title", "Not saved: --set miss_cost=7")
    assert session.results.graph.instances["edges"].parameters["miss_cost"] == 7
    assert not page.evaluate(leaving)


def test_painted_labels_are_on_disk_at_once_and_survive_a_reload(
    open_session, visit, image, tmp_path
):
    page = visit(open_session("regions", image=image))
    page.click("[aria-controls=labels]")
    expect(page["#label-state"]).to_contain_text("Each stroke is saved")
    page.drag((22, 24), (42, 24), (42, 44), (22, 44), (22, 24))
    expect(page["#label-state"]).to_contain_text("1 object,")
    page.check("[value=background]")
    page.drag((32, 10), (32, 60))
    expect(page["#label-state"]).to_contain_text("2 objects,")
    labels, labelled = (
        np.asarray(gv.read_image(tmp_path / "training" / part / "discs.png"))
        for part in ("labels", "labelled")
    )
    assert labels[34, [10, 26, 32, 38]].tolist() == [0, 1, 0, 2]
    assert labelled[34, [10, 26, 32, 38]].tolist() == [0, 255, 255, 255]

    page.reload()
    page.click("[aria-controls=labels]")
    page.click("#undo")
    expect(page["#label-state"]).to_contain_text("1 object,")
    page.click("#adopt")
    expect(page["#label-state"]).to_contain_text("3 objects, 100.0% labelled")
