"""Video files as time stacks."""

import pickle
import sys

import av
import numpy as np
import pytest

import graphvision
from graphvision import InputError
from graphvision.files.video import open_video

COUNT = 14
GREYS = 20 + 15 * np.arange(COUNT)


def write(path, codec, pixels="yuv420p", frames=None, source="rgb24", **options):
    if frames is None:
        frames = np.zeros((COUNT, 32, 48, 3), "u1") + GREYS.astype("u1")[:, None, None, None]
        frames[:, :16, :16] = 220, 30, 30
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream(
            codec, rate=25, options={"g": "5", "bf": "2"} if "yuv" in pixels else {}
        )
        context = stream.codec_context
        context.height, context.width, context.pix_fmt = *frames.shape[1:3], pixels
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format=source)))
        file.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.mov", "mpeg4"), ("a.avi", "mpeg4"), ("a.mkv", "libx264")],
)
def test_frames_are_a_time_stack_in_any_order(tmp_path, name, codec):
    image = graphvision.read_image(path := write(tmp_path / name, codec))
    assert image.axes == "T" and image.frame_interval == pytest.approx(0.04)
    frames = np.asarray(image).astype(int)
    assert frames.shape == (COUNT, 32, 48, 3)
    assert abs(frames[:, 24, 40, 1] - GREYS).max() < 5
    assert abs(frames[:, 4, 4] - [220, 30, 30]).max() < 12
    container = {"mp4": "mov", "mkv": "matroska"}.get(name[2:], name[2:])
    samples = pickle.loads(pickle.dumps(open_video(path, container, 10**9).samples))
    for number in np.random.default_rng(0).permutation(COUNT).tolist():
        np.testing.assert_array_equal(samples[number, :, :, :], frames[number])


def test_lossless_grey_keeps_its_samples(tmp_path):
    frames = np.random.default_rng(0).integers(0, 60000, (3, 16, 24), "u2")
    path = write(tmp_path / "deep.mkv", "ffv1", "gray16le", frames, "gray16le")
    np.testing.assert_array_equal(np.asarray(graphvision.read_image(path)), frames)


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.mkv"])
def test_a_truncated_video_is_an_error(tmp_path, name):
    frames = np.random.default_rng(0).integers(0, 255, (COUNT, 64, 64, 3), "u1")
    options = {"movflags": "faststart"} if name == "a.mp4" else {}
    content = write(path := tmp_path / name, "mpeg4", frames=frames, **options).read_bytes()
    path.write_bytes(content[: len(content) * 2 // 3])
    with pytest.raises(InputError, match=f"{name}.*truncated"):
        graphvision.read_image(path)


def test_an_unknown_codec_is_named_as_the_cause(tmp_path):
    path = write(tmp_path / "a.avi", "mpeg4")
    path.write_bytes(path.read_bytes().replace(b"FMP4", b"QZQZ"))
    with pytest.raises(InputError, match="codec that FFmpeg cannot decode"):
        graphvision.read_image(path)


def test_a_folder_of_videos_runs_and_the_extra_is_named(tmp_path, monkeypatch):
    (tmp_path / "films").mkdir()
    path = write(tmp_path / "films" / "belt.mp4", "mpeg4")
    graphvision.run_files(graphvision.load("sobel"), [tmp_path / "films"], tmp_path / "out")
    edges = graphvision.read_image(tmp_path / "out" / "belt" / "edges.tif")
    assert edges.stack_shape == (COUNT,) and edges.frame_interval == pytest.approx(0.04)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match="extra `video`"):
        graphvision.read_image(path)
