"""After any edit to a plug-in, the cache gives the new result."""

import os
import sys
import threading
from pathlib import Path

import pytest

import graphvision
from graphvision import MemoryStore, RunOptions
from jobs.support import start, status_of

PIPELINE = "version: 1\nnodes: {a: {use: answer}}\noutputs: {a: a}\n"
PLUGIN = """\
import functools, importlib, pathlib, runpy, sys
from graphvision import node
HERE = pathlib.Path(__file__).parent
{}
@node
def answer() -> int:
    {}
"""
VALUE = "V = <>"

# The plug-in's head, its node's body, and other files. `<>` is the digit that gets edited.
EDITS = {
    "node": ("", "return <>", {}),
    "constant": ("V = [<>]", "return V[0]", {}),
    "default": ("def f(v=<>): return v", "return f()", {}),
    "private class constant": ("class C: _V = <>", "return C._V", {}),
    "decorator": (
        "def d(f): return functools.wraps(f)(lambda: <>)\n@d\ndef f(): ...",
        "return f()",
        {},
    ),
    "cached_property": (
        "class C:\n  @functools.cached_property\n  def v(self): return <>",
        "return C().v",
        {},
    ),
    "helper": ("from aid import V", "return V", {"aid.py": VALUE}),
    "helper among several": ("import os as system, aid", "return aid.V", {"aid.py": VALUE}),
    "helper imported late": ("", "import aid; return aid.V", {"aid.py": VALUE}),
    "folder with no __init__": ("from kit import aid", "return aid.V", {"kit/aid.py": VALUE}),
    "package of a helper": (
        "import aid",
        "return aid.V",
        {"aid.py": "from kit import V", "kit/__init__.py": "from .a import V", "kit/a.py": VALUE},
    ),
    "folder put on the path": (
        "sys.path.append(str(HERE.parent / 'far')); import aid",
        "return aid.V",
        {"../far/aid.py": VALUE},
    ),
    "computed import": ("", "return importlib.import_module('a' + 'id').V", {"aid.py": VALUE}),
    "file that is run": ("V = runpy.run_path(HERE / 'x/v.py')", "return V['V']", {"x/v.py": VALUE}),
    "data read at import": (
        "V = [int((HERE / 'v.dat').read_text())]",
        "return V[0]",
        {"v.dat": "<>"},
    ),
    "data that a helper reads": (
        "import aid",
        "return aid.V",
        {"aid.py": "with open('far.dat') as f: V = int(f.read())", "../far.dat": "<>"},
    ),
    "data of a package": (
        "import kit",
        "return int((HERE / 'kit/v.txt').read_text())",
        {"kit/__init__.py": "", "kit/v.txt": "<>"},
    ),
}


def write(kind, digit):
    """Every version has the same size and date, which is all that Python's bytecode checks."""
    head, body, others = EDITS[kind]
    plugin = PLUGIN if "runpy" in head else PLUGIN.replace(" runpy,", "")
    for name, text in {"mine.py": plugin.format(head, body), **others}.items():
        path, text = Path(os.path.normpath(f"code/{name}")), text.replace("<>", str(digit))
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
            os.utime(path, (1e9, 1e9))


@pytest.fixture(autouse=True)
def _forget_helpers(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("aid", "kit")]:
        del sys.modules[name]


def answer(store):
    """The result, and whether it was computed."""
    calls = []
    options = RunOptions(cache=store, observe=lambda *call: calls.append(call))
    return graphvision.from_yaml(PIPELINE).run(options)["a"], bool(calls)


@pytest.mark.parametrize("kind", EDITS)
def test_an_edit_is_seen_and_only_an_edit(kind):
    store = MemoryStore()
    for digit, is_new in [(1, True), (1, False), (2, True), (2, False), (1, False)]:
        write(kind, digit)
        graphvision.load_plugin("code/mine.py")
        assert answer(store) == (digit, is_new)


@pytest.mark.parametrize("kind", ["package of a helper", "helper imported late"])
def test_an_edit_is_seen_by_a_new_process(kind):
    Path("p.yaml").write_text(PIPELINE)
    for digit, entries in [(1, 1), (1, 1), (2, 2)]:
        write(kind, digit)
        words = ["--cache", "cache", "-o", "out", "--overwrite"]
        assert status_of(start(*words, pipeline="p.yaml", plugin="code/mine.py")) == 0
        assert Path("out/p/a.csv").read_text().split() == ["value", str(digit)]
        assert len(list(Path("cache").glob("*.npz"))) == entries


def test_old_code_in_memory_is_not_stored_under_the_edited_files():
    write("helper", 1)
    graphvision.load_plugin("code/mine.py")
    write("helper", 2)
    assert answer(store := MemoryStore()) == (1, True)
    graphvision.load_plugin("code/mine.py")
    assert answer(store) == (2, True)


def test_a_setting_from_the_environment_counts(monkeypatch):
    Path("mine.py").write_text(PLUGIN.format("import os; V = os.environ['V']", "return int(V)"))
    store = MemoryStore()
    for digit in (1, 2):
        monkeypatch.setenv("V", str(digit))
        graphvision.load_plugin("mine.py")
        assert answer(store) == (digit, True)


def test_a_notebooks_node_counts_with_its_globals_and_reruns_if_they_cannot_be_read():
    notebook, store = {"__name__": "__main__", "node": graphvision.node, "table": {}}, MemoryStore()
    exec("@node\ndef answer() -> int:\n    return table['a']", notebook)
    for value, is_new in [(1, True), (1, False), (2, True), (2, False)]:
        notebook["table"]["a"] = value
        assert answer(store) == (value, is_new)
    notebook["table"]["lock"] = threading.Lock()
    assert [answer(store), answer(store)] == [(2, True), (2, True)]
