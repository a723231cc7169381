"""How long a fitter may work."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Budget:
    """A limit in seconds and, optionally, in steps. Whichever runs out first ends the work.

    Attributes:
        report: Called with the share of the budget that is spent, and the latest note.
    """

    seconds: float
    steps: int | None = None
    report: Callable[[float, str], None] = lambda progress, note: None
    steps_done: int = 0
    progress: float = 0.0  # as of the last step
    latest_note: str = ""
    _start: float = field(default_factory=time.monotonic)

    @property
    def is_spent(self) -> bool:
        return self.progress >= 1

    def step(self) -> None:
        """Count one unit of work, such as a training batch."""
        self.steps_done += 1
        by_time = (time.monotonic() - self._start) / max(self.seconds, 1e-9)
        by_steps = self.steps_done / self.steps if self.steps else 0.0
        # Unless the clock is over a tenth ahead, only steps count, so that a run repeats exactly.
        if self.steps:
            by_time = (by_time - 0.1) / 0.9
        self.progress = min(max(by_time, by_steps), 1.0)
        self.report(self.progress, self.latest_note)

    def note(self, text: str) -> None:
        self.latest_note = text
        self.report(self.progress, text)
