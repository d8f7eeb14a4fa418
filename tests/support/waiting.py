"""Waiting on a condition, never for a fixed time."""

import time

PATIENCE = 300
"""Seconds for any one wait. Only a failing test spends them, so they allow for a very busy machine."""


def until(condition, timeout=PATIENCE, describe=lambda: "", pause=time.sleep):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {timeout} s. {describe()}")
        pause(0.05)
    return value
