"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import typer

import graphvision
from graphvision.cli.app import build

ROOT = Path(__file__).parents[1]
PAGES = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
# Commands on other pages name files of the reader's, so only their options are checked.
SELF_CONTAINED = {"how-to-plate.md", "how-to-inspect.md", "tutorial.md"}


def check_command(words, page):
    app = typer.main.get_command(build())
    options = {name for parameter in app.commands[words[0]].params for name in parameter.opts}
    assert {word for word in words if word.startswith("-")} <= options
    if page.name in SELF_CONTAINED:
        assert not app.main(words, standalone_mode=False)


@PAGES
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "yaml" and "outputs:" in code:
            graphvision.from_yaml(code)
        elif language in ("console", "sh"):
            for line in re.findall(r"^graphvision (.*)", code, re.M):
                check_command(shlex.split(line, comments=True), page)


@PAGES
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_theory_names_real_nodes():
    table = (ROOT / "docs/theory.md").read_text("utf-8").partition("From sections to nodes")[2]
    known = {*graphvision.registry.node_names(), *(p.stem for p in ROOT.glob("pipelines/*.yaml"))}
    assert set(re.findall(r"`([\w-]+)`", table)) <= known
