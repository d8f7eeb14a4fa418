"""The settings of a sensitivity analysis."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from pydantic import Field

from dirichlens.options import RESOLUTION, AttributeNames, Covariance, FitOptions, Options, Resolution, Scale

SHARES = (0.125, 0.25, 0.5, 1.0)


class SensitivityOptions(Options):
    """The held-out score on an eighth, a quarter, half and all of the rows, in several dimensions."""

    dims: tuple[Annotated[int, Field(ge=1)], ...] | None = Field(None, min_length=1, max_length=8)
    """Counts of principal axes. By default what a mixture would model, a half of that, and a quarter."""
    seed: int = Field(0, ge=0, lt=2**63)
    """The same seed, data and settings give the same result."""
    resolution: Resolution = RESOLUTION
    """Detail below this share of a unit's spread does not count."""
    scale: Scale = "auto"
    """With "auto" dominant units are scaled down. "units" standardises all; "rows" gives rows unit length."""
    without: AttributeNames = ()
    """Attributes to take out first, by centring and rescaling the rows that share a value or a range."""
    covariance: Covariance = "full"
    """Each component's covariance."""
    folds: int = Field(5, ge=2, le=20)
    """Parts of the rows, each scored by a short chain on the others."""
    fold_by_label: bool = False
    """Keep rows with the same label in one fold."""
    group_copies: bool = True
    """Find rows that are near copies of each other, and keep them in one fold."""

    def for_mixture(self, dims: int | None) -> FitOptions:
        return FitOptions(**self.model_dump() | {"dims": dims or "auto"}).for_new_work()


class SensitivityKeywords(TypedDict, total=False):
    """`SensitivityOptions`, as editors can show them."""

    dims: tuple[int, ...] | None
    seed: int
    resolution: float | None
    scale: Scale
    without: Sequence[str]
    covariance: Covariance
    folds: int
    fold_by_label: bool
    group_copies: bool
