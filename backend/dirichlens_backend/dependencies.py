"""What routes ask FastAPI for, and the field types that they share."""

import hashlib
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

import anyio.from_thread
from fastapi import Depends, Header, Query, Request
from pydantic import AfterValidator, StringConstraints
from pydantic_core import to_json, to_jsonable_python
from sqlalchemy import update
from sqlalchemy.orm import Session

from dirichlens.errors import InputError
from dirichlens_store.database import upsert
from dirichlens_store.errors import Conflict
from dirichlens_store.store import Store
from dirichlens_store.tables import IdempotencyKey

Made = TypeVar("Made")

# Hangul's fillers and the empty Braille cell are letters and symbols to Unicode, but draw nothing.
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"
_UNSEEN = ("Cc", "Cf", "Mn", "Me", "Zs", "Zl", "Zp")


def _visible(text: str) -> str:
    if "\0" in text:
        raise ValueError("This cannot hold a NUL character")
    if all(each in _BLANKS or unicodedata.category(each) in _UNSEEN for each in text):
        raise ValueError("This needs a character that can be seen")
    return text


Visible = AfterValidator(_visible)
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), Visible]
Id = Annotated[str, StringConstraints(min_length=1, max_length=64)]
Count = Annotated[int, Query(ge=0, lt=2**53)]
Search = Annotated[str, Query(max_length=200, description="Words that must all occur, in any case.")]


async def _store(request: Request) -> Store:
    return request.app.state.store  # type: ignore[no-any-return]


StoreDep = Annotated[Store, Depends(_store)]


@dataclass(frozen=True)
class PageRequest:
    limit: int
    offset: int


async def _paging(limit: Annotated[int, Query(ge=1, le=1000)] = 50, offset: Count = 0) -> PageRequest:
    return PageRequest(limit, offset)


Paging = Annotated[PageRequest, Depends(_paging)]


@dataclass(frozen=True)
class Idempotency:
    """Makes a request that creates something safe to send again."""

    key: str | None
    path: str
    abandoned: Callable[[], bool] = lambda: False
    """Whether the client has hung up. With a key it can still come back for the response."""

    def __call__(self, session: Session, request: Any, make: Callable[[], Made]) -> Made:
        """Call `make`, unless a request with this key has. Then return that one's response, as JSON."""
        if self.key is None:
            made = make()
            if self.abandoned():
                raise Conflict("The client hung up, so nothing was stored.")
            return made
        # A twin that arrives at the same moment waits here until this transaction ends.
        row = upsert(session, IdempotencyKey).values(
            key=self.key, fingerprint=self._fingerprint(request), response={}
        )
        if session.scalar(row.on_conflict_do_nothing().returning(IdempotencyKey.key)) is None:
            return self.seen(session, request)  # type: ignore[no-any-return]
        made = make()
        kept = update(IdempotencyKey).where(IdempotencyKey.key == self.key)
        session.execute(kept.values(response=to_jsonable_python(made)))
        return made

    def seen(self, session: Session, request: Any) -> Any:
        """The response to an earlier request with this key, or None."""
        earlier = None if self.key is None else session.get(IdempotencyKey, self.key)
        if earlier is not None and earlier.fingerprint != self._fingerprint(request):
            raise InputError("This Idempotency-Key was already used for a different request.")
        return None if earlier is None else earlier.response

    def _fingerprint(self, request: Any) -> str:
        return hashlib.sha256(to_json([self.path, request])).hexdigest()


async def _idempotency(
    request: Request,
    idempotency_key: Annotated[
        str | None,
        Header(
            max_length=200, description="Within a day, a repeat with the same key gets the first response."
        ),
    ] = None,
) -> Idempotency:
    return Idempotency(idempotency_key or None, request.url.path)


Once = Annotated[Idempotency, Depends(_idempotency)]


async def _while_awaited(request: Request, once: Once) -> Idempotency:
    return replace(once, abandoned=lambda: anyio.from_thread.run(request.is_disconnected))


Awaited = Annotated[Idempotency, Depends(_while_awaited)]
"""`Once` for an upload, which takes long enough to be cancelled after its last byte has arrived."""
