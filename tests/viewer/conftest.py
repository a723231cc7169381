import threading

import pytest

from graphvision import Image, RunOptions
from graphvision.language.sources import shipped_pipelines
from graphvision.viewer.server import Viewer
from graphvision.viewer.session import Session
from scenes import disc, noisy


@pytest.fixture
def image():
    return noisy(disc(96, contrast=40)[0][:80], 8)


@pytest.fixture
def source(tmp_path):
    """A pipeline file to edit."""
    path = tmp_path / "mine.yaml"
    path.write_bytes(shipped_pipelines()["sher1987"].read_bytes())
    return path


@pytest.fixture
def session(source, image):
    return Session(str(source), {}, {"image": Image.convert(image)}, "disc.png", RunOptions())


@pytest.fixture
def url(session):
    viewer = Viewer(session)
    thread = threading.Thread(target=viewer.serve)
    thread.start()
    yield viewer.url
    viewer.stop()
    thread.join()
