"""Waiting on a condition, never for a fixed time."""

import time


def until(condition, timeout=90, describe=lambda: ""):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {timeout} s. {describe()}")
        time.sleep(0.05)
    return value
