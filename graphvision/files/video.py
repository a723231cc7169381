"""Video files as time stacks, through PyAV from the `video` extra."""

import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from graphvision.errors import InputError
from graphvision.files import limits
from graphvision.files.stored import Stored
from graphvision.tensors.base import Array
from graphvision.tensors.units import Scale

_STILLS = (b"avif", b"avis", b"heic", b"heix", b"mif1")  # pictures in MP4's kind of container
_ORIENTATIONS = {90: 8, 180: 3, 270: 6}  # EXIF's, by the counter-clockwise turn for display


def container_of(start: bytes) -> str | None:
    """FFmpeg's name for the container that begins so. Playlists, which name URLs, are none."""
    if start[4:8] in (b"ftyp", b"moov", b"mdat", b"wide") and start[8:12] not in _STILLS:
        return "mov"
    if start.startswith(b"RIFF") and start[8:12] == b"AVI ":
        return "avi"
    return "matroska" if start.startswith(b"\x1a\x45\xdf\xa3") else None


class _Frames:
    """`Stored.samples`, (T, Y, X, S). Reading frames in order decodes each one once."""

    def __init__(self, path: Path, container: str, max_pixels: int) -> None:
        self.arguments, self.lock = (path.absolute(), container, max_pixels), threading.Lock()
        # Given a name, FFmpeg would read one such as "rtsp:x.mp4" as an address.
        self.content = path.open("rb")
        weakref.finalize(self, self.content.close)
        self._rewind()
        if (codec := self.stream.codec_context) is None:
            raise InputError("its video is in a codec that FFmpeg cannot decode")
        limits.check(codec.width * codec.height, limits.PIXELS_IN_MEMORY, "pixels")
        self.keys, self.count, seconds = self._index()
        self.interval = seconds / (self.count - 1) if self.count > 1 else None
        self.position = -1
        self.frame = first = self._decoded(0)
        self.orientation = _ORIENTATIONS.get(first.rotation % 360, 1)
        deep = first.format.components[0].bits > 8
        grey = len(first.format.components) == 1 and not first.format.has_palette
        self.format = (("rgb24", "rgb48le"), ("gray", "gray16le"))[grey][deep]
        self.dtype = np.dtype("<u2" if deep else "u1")
        self.shape = self.count, first.height, first.width, 1 if grey else 3
        limits.check_pixels(self.shape, "TYXS", max_pixels)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.arguments

    def _rewind(self) -> None:
        try:
            import av
        except ImportError:
            message = "video needs graphvision's extra `video`, or: pip install av"
            raise InputError(message) from None
        self.content.seek(0)
        self.file = av.open(self.content, "r", self.arguments[1])
        if not self.file.streams.video:
            raise InputError("it holds no video")
        self.stream = self.file.streams.video[0]

    def _index(self) -> tuple[dict[int, int], int, float]:
        """The time stamps of the key frames by number, the count, and the seconds that they span.

        A header's count may be absent or wrong, so the packets are read, but not decoded.
        """
        stamps, keys, packets, end = [], [], 0, 0.0
        for packet in self.file.demux():
            if packet.pts is not None:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream_index != self.stream.index:
                continue
            if packet.is_corrupt:
                raise InputError("it is damaged or truncated")
            packets += bool(packet.size)
            limits.check(packets, limits.PLANES, "frames")
            if packet.size and not packet.is_discard:
                stamps.append((packet.dts or 0) if packet.pts is None else packet.pts)
                keys += stamps[-1:] * packet.is_keyframe
        if not stamps:
            raise InputError("it holds no frames")
        stamps.sort()
        tick = float(self.stream.time_base or 0)
        # AVI counts dropped frames too, so it is their times that must reach the stated end.
        is_avi = self.arguments[1] == "avi"
        if (stamps[-1] + 1 if is_avi else packets) < self.stream.frames:
            raise InputError(f"it is truncated: it has {packets} of {self.stream.frames} frames")
        stated = (self.file.duration or 0) / 1e6
        if self.arguments[1] == "matroska" and stated - end > max(2 * end / len(stamps), 0.1):
            raise InputError(f"it is truncated: it has {end:.3g} of {stated:.3g} seconds")
        # AVI stamps frames in the order of decoding, which says nothing of where a seek lands.
        numbered = {} if is_avi else dict(zip(np.searchsorted(stamps, keys), keys, strict=True))
        return numbered | {0: stamps[0]}, len(stamps), (stamps[-1] - stamps[0]) * tick

    def _from_key(self, number: int) -> Iterator[Any]:
        if number:
            self.file.seek(self.keys[number], stream=self.stream)
        else:
            self._rewind()
        for frame in self.file.decode(self.stream):
            if not number or frame.pts is None or frame.pts >= self.keys[number]:
                yield frame

    def _decoded(self, number: int) -> Any:
        if number == self.position:
            return self.frame
        if number != self.position + 1 or not number:
            key = max(each for each in self.keys if each <= number)
            if not key <= self.position < number:
                self.frames, self.position = self._from_key(key), key - 1
        while self.position < number:
            if (frame := next(self.frames, None)) is None or frame.is_corrupt:
                self.position = -1
                raise InputError(f"it is damaged or truncated at frame {number}")
            self.frame, self.position = frame, self.position + 1
        return self.frame

    def __getitem__(self, key: tuple[Any, ...]) -> Array:
        with self.lock:
            samples: Array = self._decoded(key[0]).to_ndarray(format=self.format)
        if samples.shape[:2] != self.shape[1:3]:
            raise InputError(f"frame {key[0]} has another size than the first")
        return np.asarray(samples.reshape(self.shape[1:])[key[1:]])


def open_video(path: Path, container: str, max_pixels: int) -> Stored:
    frames = _Frames(path, container, max_pixels)
    scale = Scale(frame_interval=frames.interval or None)
    return Stored(frames, "TYXS", orientation=frames.orientation, scale=scale)
