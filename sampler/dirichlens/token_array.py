"""An array that knows each row's example and attributes, so that one example's tokens can share a fold."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.origins import Origins

_ROWWISE = {np.clip, np.copy, np.dot, np.nan_to_num, np.round, np.around, np.where}
_STACKING = {np.vstack: 0, np.hstack: 1, np.column_stack: 1}


class _Tokens(NamedTuple):
    """Who some rows are."""

    recording: str
    example: Array
    position: Array | None
    """None where each row is a whole example."""
    attributes: Mapping[str, Array]

    def take(self, rows: Any) -> Self:
        return self._replace(
            example=self.example[rows],
            position=None if self.position is None else self.position[rows],
            attributes={name: column[rows] for name, column in self.attributes.items()},
        )


class TokenArray(np.ndarray[Any, Any]):
    """A NumPy array in every way, whose rows keep their examples through selections and arithmetic.

    No subclass sees every change: a shuffle in place, or a tensor that shares the memory, goes past it. So it
    keeps a fingerprint of each row, and believes what it knows of a row only while the fingerprint fits.
    """

    _tokens: _Tokens | None
    _prints: Array
    """Of the rows that `_tokens` describes."""
    _places: Array | None
    """Which of those each row should be. None if it was made in a way that was not followed."""

    def __array_finalize__(self, source: Any) -> None:
        self._tokens, self._prints = getattr(source, "_tokens", None), getattr(source, "_prints", _NO_PRINTS)
        self._places = None

    @property
    def _guarded(self) -> bool:
        """Whether its rows are tokens, which must never pass for unrelated rows."""
        return self._places is not None and (self._tokens is None or self._tokens.position is not None)

    def _plain(self) -> Array:
        return self.view(np.ndarray)

    def _identified(self) -> _Tokens | None:
        """Who its rows are now, or None if that cannot be known."""
        if self._tokens is None or not _is_matrix(self):
            return None
        prints, places = _fingerprints(self._plain()), self._places
        if places is not None and len(places) != len(self):
            places = None
        fits = np.zeros(len(self), bool) if places is None else prints == self._prints[places]
        if places is not None and fits.all():
            return self._tokens.take(places)
        # Rows that were moved are found by their content. Equal rows take their owners in turn.
        known, own = np.argsort(self._prints, kind="stable"), np.argsort(prints, kind="stable")
        first, after = (np.searchsorted(self._prints[known], prints[own], side) for side in ("left", "right"))
        turn = np.arange(len(own)) - np.searchsorted(prints[own], prints[own])
        if (after > first).all():
            found = np.empty(len(own), np.intp)
            found[own] = known[first + turn % (after - first)]
            return self._tokens.take(found)
        # A few rows were written over, and none of the others has moved.
        if places is not None and fits.mean() >= 0.5 and not (after > first)[~fits[own]].any():
            return self._tokens.take(places)
        return None

    def _with_same_rows(self, values: Any) -> Any:
        return _marked(values, self._identified(), lost=self._guarded)

    def _remember(self, tokens: _Tokens | None) -> None:
        """After its rows were changed where they stand."""
        if tokens is not None:
            self._tokens, self._prints, self._places = (
                tokens,
                _fingerprints(self._plain()),
                np.arange(len(self)),
            )

    def __getitem__(self, key: Any) -> Any:
        values = self._plain()[key]
        rows, whole_rows = _row_selection(key) if self.ndim == 2 else (None, False)
        if rows is None or self._tokens is None or np.ndim(values) != 2:
            return values
        selected = (values if whole_rows else self._plain()[rows]).view(TokenArray)
        selected._tokens, selected._prints = self._tokens, self._prints
        selected._places = None if self._places is None else self._places[rows]
        return selected if whole_rows else selected._with_same_rows(values)

    def __setitem__(self, key: Any, value: Any) -> None:
        rows, whole_rows = _row_selection(key)
        in_columns = isinstance(rows, slice) and rows == slice(None) and not whole_rows
        tokens = None
        if in_columns or (isinstance(key, np.ndarray) and key.dtype == bool and key.shape == self.shape):
            # In `X[:, :3] *= 2` the rows have changed already, through the view that is now the value.
            shares = (
                isinstance(value, TokenArray) and np.may_share_memory(self, value) and len(value) == len(self)
            )
            tokens = self._identified() or (value._identified() if shares else None)
        self._plain()[key] = value
        self._remember(tokens)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        sources: Sequence[Any] = inputs if method == "__call__" else ()
        if ufunc.signature is not None:
            sources = sources[:1] if ufunc is np.matmul else ()
        tokens, lost = _common(sources)
        out = options.get("out", ())
        values = getattr(ufunc, method)(*_unwrapped(inputs), **_unwrapped(options))
        if not out:
            return _marked(values, tokens, lost=lost)
        for each in out:
            if (
                isinstance(each, TokenArray)
                and tokens is not None
                and each.shape[:-1] == tokens.example.shape
            ):
                each._remember(tokens)
        return out[0] if len(out) == 1 else out

    def __array_function__(self, function: Callable[..., Any], types: Any, args: Any, options: Any) -> Any:
        if function is np.concatenate or function in _STACKING:
            axis = _STACKING.get(function, args[1] if len(args) > 1 else options.get("axis", 0))
            if args and axis is not None and "out" not in options:
                tokens, lost = _common(args[0]) if axis in (1, -1) else _stacked(args[0])
                return _marked(function(*_unwrapped(args), **options), tokens, lost=lost)
        if function in _ROWWISE and "out" not in options and options.get("copy", True):
            tokens, lost = _common(args[:1] if function is np.dot else args)
            return _marked(function(*_unwrapped(args), **_unwrapped(options)), tokens, lost=lost)
        return super().__array_function__(function, types, args, options)

    def astype(self, *args: Any, **options: Any) -> Any:
        values = self._plain().astype(*args, **options)
        return self._with_same_rows(values) if options.get("subok", True) else values

    def copy(self, *args: Any, **options: Any) -> Any:
        return self._with_same_rows(self._plain().copy(*args, **options))

    def dot(self, other: Any, out: Any = None) -> Any:
        return np.dot(self, other, **({} if out is None else {"out": out}))

    def round(self, decimals: Any = 0, out: Any = None) -> Any:
        return np.round(self, decimals) if out is None else self._plain().round(decimals, _unwrapped(out))

    def take(self, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
        if self.ndim == 2 and axis in (0, 1, -1) and out is None and np.ndim(indices) == 1:
            kept = np.arange(self.shape[axis]).take(indices, mode=mode)
            return self[kept] if axis == 0 else self[:, kept]
        return self._plain().take(indices, axis, out, mode)

    def __copy__(self) -> Any:
        return self.copy("K")

    def __deepcopy__(self, _memo: Any) -> Any:
        return self.copy("K")

    def __reduce_ex__(self, _protocol: Any) -> Any:
        return _marked, (self._plain(), self._identified(), self._guarded)

    def __repr__(self) -> str:
        return repr(self._plain())


_NO_PRINTS: Array = np.empty(0, np.uint64)


def of_tokens(
    layers: Sequence[Array], example: Array, position: Array | None, attributes: Mapping[str, Array]
) -> list[Array]:
    """Views of one recording's layers, which all have these rows."""
    tokens = _Tokens(uuid.uuid4().hex, example, position, attributes).take(np.arange(len(example)))
    return [_marked(values, tokens) for values in layers]


def token_origins(values: Any) -> Origins | None:
    """Who the rows are, if `values` is such an array."""
    if not isinstance(values, TokenArray):
        return None
    if (tokens := values._identified()) is not None:
        examples = None if tokens.position is None else tokens.example
        return Origins.checked(len(values), tokens.attributes, source_rows=examples, position=tokens.position)
    if not values._guarded:
        return None
    raise InputError(
        "These rows are tokens, but they were changed in place or mixed, so it is no longer known which "
        "belong to one example. Pass numpy.asarray(X), with each row's example as groups."
    )


def _marked(values: Any, tokens: _Tokens | None, lost: bool = False) -> Any:
    """Rows that are `lost` were tokens of known examples. They must not pass for unrelated rows."""
    if type(values) is not np.ndarray or not _is_matrix(values):
        return values
    if tokens is not None and len(values) != len(tokens.example):
        tokens, lost = None, False
    if tokens is None and not lost:
        return values
    marked = values.view(TokenArray)
    marked._places = np.arange(len(values))
    marked._remember(tokens)
    return marked


def _is_matrix(values: Any) -> bool:
    return bool(values.ndim == 2 and values.dtype.kind in "biuf")


def _fingerprints(values: Array) -> Array:
    weights = np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64) * 2 + 1
    with np.errstate(all="ignore"):
        bits = values.astype(np.float32, copy=False).view(np.uint32)
    return np.asarray(np.einsum("ij,j->i", bits, weights))


def _row_selection(key: Any) -> tuple[Any, bool]:
    """The rows that an index picks, if it picks them as rows, and whether it keeps all their columns."""
    parts = [
        slice(None) if part is Ellipsis else part for part in (key if isinstance(key, tuple) else (key,))
    ]
    if len(parts) not in (1, 2) or any(part is None for part in parts):
        return None, False
    rows, columns = parts[0], parts[1] if len(parts) == 2 else slice(None)
    if not isinstance(rows, slice) and np.ndim(rows) != 1:
        outer = np.ndim(rows) == 2 and np.shape(rows)[1] == 1 and len(parts) == 2  # As `numpy.ix_` gives.
        return (np.ravel(rows) if outer else None), False
    if not isinstance(columns, slice):
        return (rows if isinstance(rows, slice) and np.ndim(columns) <= 1 else None), False
    return rows, columns == slice(None)


def _common(arrays: Sequence[Any]) -> tuple[_Tokens | None, bool]:
    """The rows of arrays that are combined row by row, and whether they were known before."""
    own = [each for each in arrays if isinstance(each, TokenArray) and each.ndim == 2]
    own = [each for each in own if len(each) == max(map(len, own))]
    found = [each._identified() for each in own]
    lost = any(each._guarded for each in own)
    if any(tokens is None and each._places is not None for tokens, each in zip(found, own, strict=True)):
        return None, lost
    known = [tokens for tokens in found if tokens is not None]
    agree = all(np.array_equal(tokens.example, known[0].example) for tokens in known)
    return (known[0] if known and agree else None), lost


def _stacked(arrays: Sequence[Any]) -> tuple[_Tokens | None, bool]:
    """The examples of another recording are numbered on from those before."""
    found = [each._identified() if isinstance(each, TokenArray) else None for each in arrays]
    parts = [tokens for tokens in found if tokens is not None]
    positions = [part.position for part in parts if part.position is not None]
    if len(parts) < len(found) or 0 < len(positions) < len(parts):
        return None, any(getattr(each, "_guarded", False) for each in arrays)
    starts, count = {}, 0
    for recording in dict.fromkeys(part.recording for part in parts):
        starts[recording] = count
        count += 1 + max(int(part.example.max(initial=-1)) for part in parts if part.recording == recording)
    example = np.concatenate([part.example + starts[part.recording] for part in parts])
    name = parts[0].recording if len(starts) == 1 else repr(starts)
    shared = (each for each in parts[0].attributes if all(each in part.attributes for part in parts))
    attributes = {each: np.concatenate([part.attributes[each] for part in parts]) for each in shared}
    return _Tokens(name, example, np.concatenate(positions) if positions else None, attributes), bool(
        positions
    )


def _unwrapped(parts: Any) -> Any:
    if isinstance(parts, dict):
        return {name: _unwrapped(part) for name, part in parts.items()}
    if type(parts) in (tuple, list):
        return type(parts)(map(_unwrapped, parts))
    return parts._plain() if isinstance(parts, TokenArray) else parts
