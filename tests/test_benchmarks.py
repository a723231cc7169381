"""The benchmarks' page and caps. Nothing here is timed."""

import time

import pytest

from benchmarks import __main__ as command
from benchmarks import races, speed
from benchmarks.catalogue import SECTIONS
from benchmarks.child import Child, ChildError, OverCapError
from benchmarks.page import PAGE, table_names, write_table
from graphvision.language.sources import shipped_pipelines


def marked(*names):
    return "".join(f"On {name}.\n\n<!-- table: {name} -->\nold\n<!-- end -->\n" for name in names)


@pytest.fixture
def page(tmp_path):
    (path := tmp_path / "page.md").write_text(marked("machine", "spots", "lines"))
    return path


def test_the_page_has_one_table_for_each_section():
    assert sorted(table_names(PAGE)) == sorted([*SECTIONS, "machine"])


def test_every_pipeline_that_takes_an_image_is_timed():
    films = {"tracks", "spot-tracks"}  # their detectors are timed here, and the linking by itself
    fitted_first = {"classes", "defects"}
    assert set(races.SCENE_OF) == set(shipped_pipelines()) - {"coin"} - fitted_first - films


def test_writing_a_table_leaves_the_rest_of_the_page(page):
    write_table(page, "spots", [{"Camera": "white", "F": 0.5}, {"Camera": "jpeg"}])
    table = "\n| Camera | F |\n| --- | ---: |\n| white | 0.5 |\n| jpeg |  |\n\n"
    expected = marked("machine") + marked("spots").replace("old\n", table) + marked("lines")
    assert page.read_text() == expected
    with pytest.raises(LookupError, match="no table named motion"):
        write_table(page, "motion", [{"F": 1}])


def test_a_failed_section_loses_no_other_and_a_quick_run_writes_nothing(page, monkeypatch):
    def measured(_, name, *__, **___):
        if name == "spots":
            raise ChildError("broken")
        return [{"F": "0.9"}]

    monkeypatch.setattr(command, "in_child", measured)
    before = page.read_text()
    assert command.main(["--quick", "lines"], page) == 0
    assert page.read_text() == before
    assert command.main(["spots", "lines"], page) == 1
    assert marked("spots") in page.read_text()
    assert "| 0.9 |" in page.read_text()


def test_a_child_that_passes_its_cap_is_replaced():
    with Child() as child:
        with pytest.raises(OverCapError, match=r"over 0\.01 s"):
            child.call(time.sleep, 600, seconds=0.01)
        with pytest.raises(OverCapError, match="GB"):
            child.call(bytearray, 2**50, seconds=600)
        assert child.call(abs, -2, seconds=600) == 2


def test_a_capped_run_gives_a_bound_on_the_ratio():
    assert speed.against(2.0, 5.0, cap=20) == "2.5×"
    assert speed.against(2.0, "over 20 s", cap=20) == "over 10×"
    assert speed.against("over 20 s", 5.0, cap=20) == "under 0.25×"
    assert speed.against("over 20 s", "over 20 s", cap=20) == "–"
