"""The text and numbers in a pickle. Nothing that it names is imported or called."""

import io
import pickle
import re
from typing import Any

import numpy as np


class _Inert:
    """Stands in for every class and function that a pickle names, and only keeps what it is given."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __call__(self, *arguments: Any) -> "_Inert":
        return _Inert()

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Inert]:
        return _Inert


def plain_values(pickled: bytes) -> Any:
    """Lists, tuples and dicts of plain values, and NumPy's arrays and scalars. Any other object is None."""
    try:
        return _plain(_Reader(io.BytesIO(pickled), encoding="latin-1").load())
    except (pickle.UnpicklingError, EOFError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"a pickled value is unreadable: {error}") from error


def _plain(found: Any) -> Any:
    match found:
        case list() | tuple():
            return [_plain(item) for item in found]
        case dict():
            return {key: _plain(item) for key, item in found.items()}
        case _Inert(state=(_, tuple(shape), _Inert(), _, list(items))):
            return np.fromiter(map(_plain, items), object, len(items)).reshape(shape)
        case _Inert(state=(_, tuple(shape), _Inert() as kind, by_columns, bytes(content))):
            return _numbers(content, kind, shape, by_columns)
        case _Inert(arguments=(bytes() | bytearray() as content, _Inert() as kind, tuple(shape), order)):
            return _numbers(content, kind, shape, order == "F")
        case _Inert(arguments=(_Inert() as kind, bytes() | _Inert() as content)):
            # The oldest protocol spells bytes as a call that encodes a string.
            raw = content if isinstance(content, bytes) else content.arguments[0].encode("latin-1")
            scalar = _numbers(raw, kind, (), False)
            return None if scalar is None else scalar.item()
    return None if isinstance(found, _Inert | type) else found


def _numbers(content: bytes | bytearray, kind: _Inert, shape: tuple[int, ...], by_columns: bool) -> Any:
    code = f"{kind.state[1]}{kind.arguments[0]}" if kind.state and kind.arguments else ""
    if not re.fullmatch(r"[<>|][fiubU][1-9]\d{,5}", code):
        return None
    return np.frombuffer(content, code).reshape(shape, order="F" if by_columns else "C")
