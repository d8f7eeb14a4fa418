"""The valid tokens, as one API process knows them."""

import asyncio
import time
from contextlib import suppress

from dirichlens_backend.shared_answer import SharedAnswer
from dirichlens_store import tokens
from dirichlens_store.errors import StorageFull, Unavailable
from dirichlens_store.store import Store
from dirichlens_store.tables import Token

_REVOCATION_SECONDS = 1.0
_NOTING_PERIOD = 60.0


class Keyring:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._valid = SharedAnswer(self._load)
        self._next_note: dict[str, float] = {}

    async def find(self, secret: str) -> Token | None:
        """A new token counts at once, and a revoked one for a second more at most."""
        digest = tokens.digest(secret)
        token = (await self._valid.get(_REVOCATION_SECONDS)).get(digest)
        token = token or (await self._valid.get(0)).get(digest)
        if token and time.monotonic() >= self._next_note.get(token.id, 0):
            self._next_note[token.id] = time.monotonic() + _NOTING_PERIOD
            # A read should not wait for the database's write lock.
            asyncio.get_running_loop().run_in_executor(None, self._note_use, token)
        return token

    def _load(self) -> dict[str, Token]:
        with self._store.read() as session:
            return {token.digest: token for token in tokens.valid(session)}

    def _note_use(self, token: Token) -> None:
        with suppress(Unavailable, StorageFull), self._store.database.write() as session:
            tokens.note_use(session, token.id)
