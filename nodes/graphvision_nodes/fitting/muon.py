"""Muon: momentum whose update of each matrix is orthogonalised (Jordan et al., 2024).

PyTorch's own works in bfloat16, which takes a quarter of a training step on most processors.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

_MOMENTUM = 0.95
_QUINTIC = 3.4445, -4.7750, 2.0315  # five of its steps take all singular values to about 1
_ADAM_RMS = 0.2  # scaled to this, the updates suit Adam's learning rates


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values made about 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = _QUINTIC
    x: Tensor = matrix / torch.linalg.norm(matrix).clamp(min=1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = a * x + (b * gram + c * gram @ gram) @ x
    return x


class Muon:
    def __init__(self, matrices: Sequence[Tensor], weight_decay: float) -> None:
        self._weight_decay = weight_decay
        self._velocities = {matrix: torch.zeros_like(matrix) for matrix in matrices}

    def step(self, rate: float) -> None:
        for matrix, velocity in self._velocities.items():
            assert matrix.grad is not None
            ahead = matrix.grad.lerp(velocity.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)
            length = rate * _ADAM_RMS * math.sqrt(max(matrix.shape))
            matrix.data.mul_(1 - rate * self._weight_decay).sub_(
                orthogonalised(ahead), alpha=length
            )
