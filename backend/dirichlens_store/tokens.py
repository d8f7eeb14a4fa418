"""Named secrets that let people and scripts in. Only their digests are stored."""

import hashlib
import secrets

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from dirichlens.errors import InputError
from dirichlens_store.columns import now
from dirichlens_store.database import upsert
from dirichlens_store.errors import Conflict, NotFound
from dirichlens_store.tables import Token

INITIAL = "initial"


def digest(secret: str) -> str:
    # A secret is long and random, so it cannot be guessed from a fast hash and needs no salt.
    return hashlib.sha256(secret.encode()).hexdigest()


def create(session: Session, name: str, *, can_write: bool) -> str:
    """Add a token and return its secret, which cannot be had again. A revoked token's name may be reused."""
    name = name.strip()
    if not (name.isprintable() and 0 < len(name) <= 100):
        raise InputError("A token's name must have 1 to 100 printable characters.")
    if name == INITIAL:
        raise InputError(f"The name {INITIAL!r} is kept for DIRICHLENS_INITIAL_TOKEN. Choose another.")
    if earlier := session.scalar(select(Token).filter_by(name=name)):
        if earlier.revoked_at is None:
            raise Conflict(f"There is a token named {name!r}. Revoke it first, or choose another name.")
        session.delete(earlier)
        session.flush()
    secret = f"dirichlens_{secrets.token_urlsafe(32)}"
    session.add(Token(name=name, digest=digest(secret), can_write=can_write))
    return secret


def set_initial(session: Session, secret: str) -> None:
    """Make `secret` the initial token, in place of any earlier one."""
    hashed = digest(secret)
    row = upsert(session, Token).values(name=INITIAL, digest=hashed, can_write=True)
    fresh = {"digest": hashed, "created_at": now(), "last_used_at": None, "revoked_at": None}
    session.execute(row.on_conflict_do_update(index_elements=["name"], set_=fresh))


def revoke(session: Session, name: str) -> None:
    token = session.scalar(select(Token).filter_by(name=name.strip()))
    if token is None:
        raise NotFound(f"There is no token named {name!r}. `dirichlens token list` shows them.")
    token.revoked_at = token.revoked_at or now()


def every(session: Session) -> list[Token]:
    return list(session.scalars(select(Token).order_by(Token.created_at, Token.name)))


def valid(session: Session) -> list[Token]:
    return list(session.scalars(select(Token).where(Token.revoked_at.is_(None))))


def note_use(session: Session, id: str) -> None:
    session.execute(update(Token).where(Token.id == id).values(last_used_at=now()))
