"""Running ONNX networks on pictures."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from graphvision import Array, InputError, Region, current_device, file_stamps

POSES = 8
_SUFFIX = "ExecutionProvider"
_REMOTE = {"azure"}  # it calls a server


def _provider(device: str, available: list[str]) -> tuple[str, dict[str, str]]:
    """ONNX Runtime's provider and its options, for a device such as "cuda" or "cuda:1"."""
    name, _, number = device.partition(":")
    known = {each.removesuffix(_SUFFIX).lower(): each for each in available}
    if name not in (local := [each for each in known if each not in _REMOTE]):
        raise InputError(
            f"this ONNX Runtime has no device {name!r}, only {', '.join(local)}. For cuda, install"
            " onnxruntime-gpu in place of onnxruntime"
        )
    return known[name], {"device_id": number} if number else {}


@lru_cache(maxsize=16)
def _session(model: bytes | Path, _stamps: object, device: str) -> Any:
    import onnxruntime

    # All that can still be done if the user's program imported ONNX Runtime before graphvision.
    onnxruntime.disable_telemetry_events()
    # One thread: the scheduler's threads share the session, each with its own tile.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Run the layers in their stated order and free each result at once, for the least memory.
    options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
    options.enable_mem_pattern = options.enable_mem_reuse = False
    provider, settings = _provider(device, onnxruntime.get_available_providers())
    try:
        session = onnxruntime.InferenceSession(model, options, [provider], [settings])
    except Exception as error:  # ONNX Runtime's errors share no base class
        name = model if isinstance(model, Path) else "the model"
        raise InputError(f"{name} is not an ONNX model that can be run: {error}") from None
    # ONNX Runtime falls back to the processor, both now and when a run fails.
    if provider not in session.get_providers():
        raise InputError(f"the device {device!r} did not start; check its driver and libraries")
    session.disable_fallback()
    return session


def unfolded(cells: Array) -> Array:
    """(labels, *sides) from (labels, cell, cell, *sides over the cell)."""
    if cells.shape[1] == 1:
        return cells[:, 0, 0]
    pixels = np.empty((len(cells), 2 * cells.shape[3], 2 * cells.shape[4]), cells.dtype)
    for y, x in np.ndindex(2, 2):  # much faster than transposing, which copies pairs
        pixels[:, y::2, x::2] = cells[:, y, x]
    return pixels


def cell_logits(model: bytes | Path, image: Array) -> Array:
    """Run a network that maps (1, channels, *sides) to (1, labels, *sides).

    It may instead give (1, labels × 2 × 2, H / 2, W / 2), and so leave out a last pixel shuffle,
    which ONNX Runtime does slowly. The result is (labels, cell, cell, *sides over the cell).
    A grey image is repeated for a colour network, and a colour image is averaged for a grey one.
    """
    session = _session(
        model, file_stamps(model) if isinstance(model, Path) else None, current_device()
    )
    inputs = session.get_inputs()
    if len(inputs) != 1 or len(inputs[0].shape) != image.ndim + 1:
        shapes = " and ".join(str(each.shape) for each in inputs)
        raise InputError(f"the model must take one input, (1, channels, H, W), not {shapes}")
    channels, *sides = inputs[0].shape[1:]
    if any(isinstance(side, int) for side in sides):
        raise InputError(
            f"the model takes only the shape {inputs[0].shape}; export it with channels first,"
            " and with a dynamic height and width"
        )
    if isinstance(channels, int) and channels != len(image):
        grey = image.mean(0) if len(image) > 1 else image[0]
        image = np.broadcast_to(grey, (channels, *grey.shape))
    batch = np.ascontiguousarray(image[None], np.float32)
    logits: Array = session.run(None, {inputs[0].name: batch})[0]
    is_folded = image.ndim == 3 and logits.ndim == 4 and logits.shape[1] % 4 == 0
    cell = 2 if is_folded and 2 * logits.shape[2] == batch.shape[2] else 1
    if tuple(cell * side for side in logits.shape[2:]) != batch.shape[2:]:
        raise InputError(f"the model gave the shape {logits.shape} for an input of {batch.shape}")
    return np.asarray(logits, np.float32).reshape(-1, cell, cell, *logits.shape[2:])


def mirrored_to(image: Array, stride: int, gradient: bool = False) -> Array:
    """The channels, continued by their mirror image until `stride` divides each side."""
    missing = [(0, 0), *((0, -side % stride) for side in image.shape[1:])]
    if not any(after for _, after in missing):
        return image
    mirrored = np.pad(image, missing, "symmetric")
    if gradient:  # a mirror reverses the slope across it
        for axis, side in enumerate(image.shape[1:]):
            mirrored[axis].swapaxes(0, axis)[side:] *= -1
    return mirrored


def in_pose(channels: Array, pose: int, back: bool = False) -> Array:
    """One of the `POSES` mirrored and turned copies, or the original of one. Pose 0 is itself."""
    way, turns = 1 - 2 * (pose // 4), pose % 4
    if back:
        return np.rot90(channels, -turns, (1, 2))[:, ::way]
    return np.rot90(channels[:, ::way], turns, (1, 2))


def predict(model: bytes, image: Array, stride: int) -> Array:
    """The logits for channels of any size."""
    logits = unfolded(cell_logits(model, mirrored_to(image, stride)))
    return logits[:, *map(slice, image.shape[1:])]


def softmax(logits: Array) -> Array:
    """Over the first axis. No probability is less than about 10⁻²⁶."""
    rows = logits.reshape(len(logits), 1, 1, -1, logits.shape[-1])
    whole = Region.whole(rows.shape)
    return softmax_of_cells(rows, np.zeros(len(logits)), whole).reshape(logits.shape)


def softmax_of_cells(cells: Array, offsets: Array, window: Region) -> Array:
    """The softmax of `cell_logits` plus an offset for each label, over a window of the pixels."""
    from graphvision_nodes.ops._softmax import normalise
    from graphvision_nodes.ops.planes import contiguous
    from graphvision_nodes.ops.simd import LANES

    labels, cell = len(offsets), cells.shape[1]
    rows = np.empty((cell + 1, labels, cell * cells.shape[-1] + 2 * LANES), np.float32)
    result = np.empty((labels, window.height, window.width), np.float32)
    normalise(contiguous(cells), contiguous(offsets), window.top, window.left, rows, result)
    return result
