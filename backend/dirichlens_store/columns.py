"""Column types and expressions that mean the same in SQLite and PostgreSQL."""

import secrets
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Dialect, Double, Text, TypeDecorator
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement


def new_id() -> str:
    return secrets.token_hex(6)


class Words(TypeDecorator[str]):
    """Text, less what a database refuses: NUL and lone surrogates."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


class now(FunctionElement[float]):
    """Seconds since the epoch on the database's clock, so that machines need not agree on the time."""

    type = Double()
    inherit_cache = True


@compiles(now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


def dump_json(value: Any) -> str:
    """Strict JSON: NaN and infinity become null, and NumPy values plain ones."""
    return to_json(value, inf_nan_mode="null", fallback=lambda array: array.tolist()).decode()
