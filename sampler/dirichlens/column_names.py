"""New rows' columns are matched to the fitted ones by name, wherever both have names."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from dirichlens.arrays import Array
from dirichlens.errors import InputError

if TYPE_CHECKING:
    from scipy import sparse

Names = Iterable[str] | None
Matrix = TypeVar("Matrix", Array, "sparse.csr_array")


def names_of(data: Any) -> list[str] | None:
    """Those of a `Representation` or a data frame."""
    names = getattr(data, "columns" if hasattr(data, "columns") else "column_names", None)
    return None if names is None else list(map(str, names))


def in_fitted_order(matrix: Matrix, names: Names, fitted: Names) -> Matrix:
    """`matrix`, whose columns have these `names`, with them in the order of the `fitted` ones."""
    if names is None or fitted is None or (given := list(names)) == (wanted := list(map(str, fitted))):
        return matrix
    if len(given) != matrix.shape[1]:
        raise InputError(
            f"There are {len(given)} column names for the {matrix.shape[1]} columns of the new rows."
        )
    places = {name: place for place, name in enumerate(given)}
    if len(places) == len(given) == len(wanted) and places.keys() == set(wanted):
        return matrix[:, [places[name] for name in wanted]]
    # A table that was never given names numbers its columns.
    if any(each == list(map(str, range(len(each)))) for each in (given, wanted)):
        return matrix
    if missing := Counter(wanted) - Counter(given):
        cause = f"lack the fitted column {next(iter(missing))!r}"
    elif extra := Counter(given) - Counter(wanted):
        cause = f"have a column {next(iter(extra))!r} that was not fitted"
    else:
        cause = "have the fitted columns in another order, and some share a name"
    raise InputError(
        f"The new rows {cause}. Give them the fitted columns' names or, to match the columns by position, "
        "give them as an array without names."
    )
