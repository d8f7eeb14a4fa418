"""How long steps and turns last: short, for a live view and a fair queue, unless that is wasteful."""

import time
from collections import deque

from dirichlens_store.settings import Settings

_OVERHEAD = 0.07
"""The share of the time that committing, or restoring a job, may take."""
_LONGEST_STEP = 10.0
_LONGEST_TURN_FACTOR = 10


class TurnTimer:
    """For one turn, which starts now, of a job that took `restoring` seconds to restore."""

    def __init__(self, settings: Settings, restoring: float) -> None:
        self._settings, self._began = settings, time.monotonic()
        self._worthwhile = min(restoring / _OVERHEAD, _LONGEST_TURN_FACTOR * settings.turn_seconds)
        self._costs = deque([0.0], maxlen=3)

    def note_commit(self, seconds: float) -> None:
        self._costs.append(seconds)

    @property
    def step_seconds(self) -> float:
        # The least of the last few, so that one slow commit does not hold up the live view.
        return max(self._settings.step_seconds, min(min(self._costs) / _OVERHEAD, _LONGEST_STEP))

    def turn_is_over(self, *, newcomer: bool) -> bool:
        """A job that has yet to start is not kept waiting for the sake of efficiency."""
        length = self._settings.turn_seconds
        return time.monotonic() - self._began >= (length if newcomer else max(length, self._worthwhile))
