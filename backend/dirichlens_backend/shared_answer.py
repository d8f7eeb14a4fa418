"""One answer shared by many requests, so that asking costs the same however many ask."""

import asyncio
import time
from collections.abc import Callable
from typing import Generic, TypeVar

Answer = TypeVar("Answer")


class SharedAnswer(Generic[Answer]):
    def __init__(self, ask: Callable[[], Answer]) -> None:
        self._ask = ask
        self._answer: asyncio.Future[Answer] | None = None
        self._asked = 0.0

    async def get(self, seconds: float) -> Answer:
        """An answer that is on its way, or was asked for within `seconds`. Asking happens on a thread."""
        if self._answer is None or (self._answer.done() and time.monotonic() - self._asked >= seconds):
            self._answer, self._asked = asyncio.ensure_future(asyncio.to_thread(self._ask)), time.monotonic()
        return self._answer.result() if self._answer.done() else await asyncio.shield(self._answer)
