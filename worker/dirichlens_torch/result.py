"""What a study that ran without a server found."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from PIL import Image

from dirichlens.errors import InputError
from dirichlens.fitting.fit import Fit
from dirichlens.studies.options import View
from dirichlens.studies.plan import Point
from dirichlens_torch.training import TrainingRow

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

MEASURES = ("relative_entropy", "total_correlation", "components")


@dataclass
class StudyResult:
    """What a study found. Every dictionary is keyed by the name of a representation or a network."""

    axis: str
    """What the positions are: "layer", "epoch" or "beta"."""
    points: dict[str, Point] = field(default_factory=dict)
    """Each representation's view, condition, position and copy."""
    fits: dict[str, Fit] = field(default_factory=dict)
    """Each representation's mixture."""
    training: dict[str, list[TrainingRow]] = field(default_factory=dict)
    """Each network's loss and accuracy over the epochs."""
    grids: dict[str, dict[str, Image.Image]] = field(default_factory=dict)
    """Each VAE's decoded draws: "prior", "predictive", "components" and "marginals"."""
    failures: dict[str, str] = field(default_factory=dict)
    """Why a network or an analysis failed. The rest of the study goes on without it."""

    def table(self) -> "pd.DataFrame":
        """One row for each representation, with its verdict and measures."""
        import pandas as pd

        rows = []
        for name, fit in self.fits.items():
            point, report = self.points[name], fit.report
            row = {"name": name, "view": point.view, "condition": point.condition, "position": point.position}
            row |= {"copy": point.copy, "rows": report.rows, "dims": report.dims, "verdict": report.verdict}
            for measure in MEASURES:
                if (estimate := getattr(report, measure)) is not None:
                    row[measure] = estimate.mean
                    for bound in ("low", "high", "minimum", "maximum"):
                        row[f"{measure}_{bound}"] = getattr(estimate, bound)
            rows.append(row)
        return pd.DataFrame(rows)

    def figure(self, measure: str = "relative_entropy", *, view: View | None = None) -> "go.Figure":
        """The dashboard's curves, in one view: by default the first that the study has."""
        from dirichlens.figures.curve_data import Reading
        from dirichlens.figures.curves import draw_curves

        if measure not in MEASURES:
            raise InputError(f"There is no measure {measure!r}. The measures are {', '.join(MEASURES)}.")
        view = view or next(iter(self.points.values())).view
        readings = []
        for name, point in self.points.items():
            if point.view == view:
                report = self.fits[name].report
                value = getattr(report, measure)
                bounds = (value.mean, value.low, value.high)
                readings.append(
                    Reading(point.condition, point.position, *bounds, report.verdict, name, view, report.dims)
                )
        return draw_curves(readings, measure, self.axis)
