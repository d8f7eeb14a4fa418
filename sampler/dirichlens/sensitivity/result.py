"""The held-out score over a grid of rows and dimensions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from dirichlens.arrays import pack, unpack
from dirichlens.results.report import Estimate, Measured, Report
from dirichlens.results.result import Result

if TYPE_CHECKING:
    import pandas as pd

_KIND, _VERSION = "sensitivity analysis", 1


class GridPoint(Measured):
    """With the rungs of its ladder."""

    rows: int
    dims: int
    reduced: bool
    held_out_entropy: Estimate


class SensitivityReport(Report):
    """The verdict is on the rows, in the most dimensions: `stable` if more would hardly change the score."""

    last_doubling: Estimate | None
    points: list[GridPoint]
    dims: int


@dataclass(frozen=True)
class Sensitivity(Result):
    """Get one from `dirichlens.fit_sensitivity`."""

    report: SensitivityReport

    def __repr__(self) -> str:
        return f"<Sensitivity of {len(self.report.points)} points, {self.verdict}: {self.advice}>"

    def tables(self) -> "dict[str, pd.DataFrame]":
        """Each point of the grid."""
        import pandas as pd

        from dirichlens.exports.frames import measure_columns

        rows = [
            point.model_dump(include={"rows", "dims", "reduced"}) | measure_columns(point.model_dump())
            for point in self.report.points
        ]
        return {"sensitivity": pd.DataFrame(rows)}

    def to_bytes(self) -> bytes:
        return pack(_KIND, _VERSION, self.report.model_dump(mode="json"), {})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(SensitivityReport.model_validate(unpack(_KIND, _VERSION, data)[0]))
