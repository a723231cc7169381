import sys

import pytest

from graphvision import registry


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    """Nodes that a test defines, and plug-in files that it loads, end with it."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    with registry.isolated():
        yield
