"""The training loop that all networks share."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from graphvision import Array, Labels
from graphvision_nodes.fitting.augmentation import Sample, plain_crop, varied_crop
from graphvision_nodes.fitting.graphs import Untrained, unet
from graphvision_nodes.fitting.job import Job
from graphvision_nodes.fitting.muon import Muon
from graphvision_nodes.fitting.quantising import quantised
from graphvision_nodes.fitting.trainable import Trainable
from graphvision_nodes.labels import family
from graphvision_nodes.ops.inference import cell_logits, unfolded

_CHECKS = 12  # how often the held-out loss is taken
_HELD_OUT_CROPS = 64
_RANGE_CROPS = 48  # which set the ranges of the 8-bit values
_TOLERATED = 1.02  # the loss in 8 bits, over that in floats
_SHORTEST = 100  # steps; a shorter trial is not quantised
_WARM_UP = 0.02
_WINDOW = 1500  # few enough samples that they stay in memory


@dataclass(frozen=True)
class Recipe:
    """An architecture, and how to train it.

    Attributes:
        build: Makes the untrained network from the number of labels and a seed.
        crop: Makes a training crop of a given side from a sample.
        held_out_crop: Makes a held-out crop likewise.
        constrain: Changes weights and their gradients in place, to hold a constraint such as a
            symmetry. It is given them by their names in the graph.
        batch_norm: See `Trainable`.
        prefer_hard: Whether samples are drawn more often the higher their recent loss. Otherwise
            they are drawn evenly from a window that moves through them.
    """

    build: Callable[[int, int], Untrained] = unet
    crop: Callable[[Sample, int, np.random.Generator], Sample] = varied_crop
    constrain: Callable[[dict[str, Tensor]], None] = lambda _: None
    side: int = 160
    batch: int = 8
    learning_rate: float = 5e-3
    weight_decay: float = 0.03
    batch_norm: bool = True
    held_out_crop: Callable[[Sample, int, np.random.Generator], Sample] = plain_crop
    prefer_hard: bool = True


def log_loss(logits: Tensor, target: Tensor, weight: Tensor, labels: Labels) -> Tensor:
    """Each crop's cross-entropy: that of the labels' families, plus that within each family."""
    if logits.shape[1] < len(labels):  # the first label's logit is 0
        logits = torch.cat([torch.zeros_like(logits[:, :1]), logits], 1)
    logs = logits.float().contiguous().log_softmax(1)
    names = [family(label) for label in labels]
    coarse = torch.zeros_like(logs[:, 0])
    for name in dict.fromkeys(names):
        members = [index for index, each in enumerate(names) if each == name]
        coarse = coarse - target[:, members].sum(1) * logs[:, members].logsumexp(1)
    # Subtract the target's own entropy, so that a perfect answer has no loss.
    whole = (torch.xlogy(target, target) - target * logs).sum(1)
    loss = weight[:, 0] * coarse + weight[:, 1] * (whole - coarse)
    return loss.flatten(1).mean(1)


def _device() -> tuple[torch.device, bool]:
    """Where to train, and whether bfloat16 is fast there."""
    if torch.cuda.is_available():
        return torch.device("cuda"), torch.cuda.is_bf16_supported(including_emulation=False)
    if torch.backends.mps.is_available():
        return torch.device("mps"), False
    return torch.device("cpu"), bool(torch.cpu._is_avx512_bf16_supported())


class _Trainer:
    def __init__(self, recipe: Recipe, model: bytes, labels: Labels) -> None:
        self.recipe, self.labels = recipe, labels
        self.device, self.uses_bfloat16 = _device()
        self.network = Trainable(model, recipe.batch_norm).to(self.device)
        recipe.constrain(self.network.weights())
        free = [each for each in self.network.parameters() if each.requires_grad]
        matrices, others = ([each for each in free if each.dim() == n] for n in (2, 1))
        self.hidden = Muon(matrices[1:-1], recipe.weight_decay)
        self.rest = torch.optim.Adam([matrices[0], matrices[-1], *others])

    def images(self, crops: Sequence[Sample]) -> list[Array]:
        """The crops' pictures, in grey or colour as the network takes them."""
        channels = self.network.channels
        images = [c.image if len(c.image) <= channels else c.image.mean(0)[None] for c in crops]
        return [np.broadcast_to(each, (channels, *each.shape[1:])) for each in images]

    def _tensor(self, arrays: Sequence[Array]) -> Tensor:
        return torch.from_numpy(np.stack(arrays, dtype=np.float32)).to(self.device)

    def _losses_of(self, logits: Tensor, crops: Sequence[Sample]) -> Tensor:
        target, weight = (self._tensor([crop[part] for crop in crops]) for part in (1, 2))
        return log_loss(logits, target, weight, self.labels)

    def losses(self, crops: Sequence[Sample]) -> Tensor:
        image = self._tensor(self.images(crops))
        layout = torch.channels_last if image.dim() == 4 else torch.channels_last_3d
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bfloat16):
            logits = self.network(image.contiguous(memory_format=layout))
        return self._losses_of(logits, crops)

    def loss_of(self, model: bytes, crops: Sequence[Sample]) -> float:
        """The mean loss of a finished model."""
        logits = [unfolded(cell_logits(model, image)) for image in self.images(crops)]
        return float(self._losses_of(self._tensor(logits), crops).mean())

    def step(self, crops: Sequence[Sample], progress: float, factor: float) -> Array:
        schedule = min((progress + 1e-3) / _WARM_UP, 1, 1.4 * (1 - progress))
        rate = factor * self.recipe.learning_rate * schedule
        self.network.train().zero_grad()
        losses = self.losses(crops)
        torch.autograd.backward(losses.mean())
        self.recipe.constrain(self.network.gradients())
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.hidden.step(rate)
        self.rest.param_groups[0]["lr"] = rate
        self.rest.step()
        self.recipe.constrain(self.network.weights())
        return losses.detach().cpu().numpy()

    def model(self) -> bytes:
        weights = self.network.weights(folded=True)
        self.recipe.constrain(weights)
        return self.network.to_onnx(weights)


def train(
    recipe: Recipe,
    model: bytes,
    labels: Labels,
    samples: Sequence[Sample],
    held_out: Sequence[Sample],
    job: Job,
) -> Iterator[tuple[bytes, bytes | None]]:
    """Train until the job's budget is spent, and yield each model that is the best so far.

    The last comes with its 8-bit form, if that is as accurate.
    A sample is asked for only when it is drawn.
    """
    torch.set_num_threads(job.pipeline.options.threads)
    budget, rng = job.budget, np.random.default_rng(job.seed)
    trainer = _Trainer(recipe, model, labels)
    checks = [
        recipe.held_out_crop(held_out[i * len(held_out) // _HELD_OUT_CROPS], recipe.side, rng)
        for i in range(0, _HELD_OUT_CROPS, 1 if len(held_out) > 4 else 4)
    ]
    recent = np.full(len(samples), np.nan)
    best, checked = math.inf, 0
    while not budget.is_spent:
        if recipe.prefer_hard:
            usual = np.nanmean(recent) if budget.steps_done else 1.0
            odds = np.nan_to_num(recent, nan=usual).clip(0, 4 * usual) + 0.4 * usual + 1e-9
            chosen = rng.choice(len(samples), recipe.batch, p=odds / odds.sum())
        else:
            window = min(len(samples), _WINDOW)
            first = int(min(budget.progress, 1) * (len(samples) - window))
            chosen = first + rng.integers(window, size=recipe.batch)
        crops = [recipe.crop(samples[index], recipe.side, rng) for index in chosen]
        losses = trainer.step(crops, budget.progress, job.rate)
        before = recent[chosen]
        recent[chosen] = np.where(np.isnan(before), losses, 0.8 * before + 0.2 * losses)
        budget.step()
        if (due := int(budget.progress * _CHECKS)) > checked:
            checked, latest = due, trainer.model()
            loss = trainer.loss_of(latest, checks)
            budget.note(f"held-out loss {loss:.4f}")
            # The final weights have converged, so they are kept if within the check's own noise.
            if loss < best * (1.03 if due == _CHECKS else 1):
                best, model = loss, latest
                yield model, None
    if budget.steps_done >= _SHORTEST:
        usual = rng.choice(np.flatnonzero(np.isfinite(recent)), _RANGE_CROPS)
        crops = [recipe.crop(samples[index], recipe.side, rng) for index in usual]
        small = quantised(model, [each.astype(np.float32) for each in trainer.images(crops)])
        if small and trainer.loss_of(small, checks) < _TOLERATED * best:
            yield model, small
