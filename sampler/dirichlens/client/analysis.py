"""An analysis on a server."""

import tempfile
import time
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dirichlens.arrays import Array, Floats
from dirichlens.client.connection import Json
from dirichlens.client.handles import Handle
from dirichlens.preparation.projection import as_rows
from dirichlens.quantities import HEADLINES, HELD_OUT, measures_in, quantity

if TYPE_CHECKING:
    import pandas as pd

    from dirichlens.fitting.comparison import Difference

_ROWS_AT_ONCE = 2000
_VALUES_AT_ONCE = 500_000


class Analysis(Handle):
    """An analysis of any kind. Get one from `Client.submit` or `Client.analysis`."""

    _COLLECTION = "analyses"

    @property
    def exports(self) -> list[str]:
        """The files that `export` can fetch now."""
        return list(self._connection.get(f"{self._path}/export")["files"])

    def trace(self) -> dict[str, Array]:
        """Chains x sweeps of each traced quantity; for a Gaussian-process analysis, restarts x steps."""
        frame = self.table("trace")
        shape = (-1, frame.iloc[:, 1].nunique()) if len(frame) else (0, 0)
        names = [name for name in frame.columns[2:] if name != "warmup"]
        return {name: frame[name].to_numpy().reshape(shape) for name in names}

    def assignments(self) -> "pd.DataFrame":
        """Each row's component in the summary partition, its certainty and its label."""
        return self.table("assignments")

    def fit(self) -> Any:
        """The whole result, as `dirichlens.load` gives it."""
        import dirichlens

        with tempfile.TemporaryDirectory() as folder:
            return dirichlens.load(self.export("fit.npz", folder))

    def compare(
        self, other: "Analysis | str", paired: bool | None = None, *, measure: str = HELD_OUT
    ) -> "Difference":
        """This analysis's held-out score minus the other's, as `dirichlens.compare` gives it.

        For the coarse score, pass `measure="coarse_entropy"`.
        """
        from dirichlens.fitting.comparison import Difference

        path = f"{self._path}/compare/{other if isinstance(other, str) else other.id}"
        return Difference.model_validate(self._connection.get(path, paired=paired, measure=measure))

    def _for_rows(self, route: str, field: str, Y: Any) -> list[Any]:
        fitted = self._connection.get(f"representations/{self.info['representation_id']}")
        columns, names = fitted["columns"], fitted["details"].get("column_names")
        rows, step = as_rows(Y, columns, names), min(_ROWS_AT_ONCE, max(1, _VALUES_AT_ONCE // columns))
        found = []
        for start in range(0, len(rows), step):
            body = {"rows": rows[start : start + step].tolist()}
            found += self._connection.post(f"{self._path}/{route}", body)[field]
        return found

    def score_samples(self, Y: Any) -> Floats:
        """The log predictive density of rows with the representation's columns."""
        return np.array(
            [-np.inf if each is None else each for each in self._for_rows("scores", "log_density", Y)]
        )

    def predict(self, Y: Any) -> Array:
        """Each row's most probable component or, in a per-class analysis, its label."""
        return np.array(self._for_rows("predictions", "predicted", Y))

    def transform(self, Y: Any) -> Floats:
        """The rows in the modelled dimensions."""
        return np.array(self._for_rows("predictions", "coordinates", Y), np.float64)

    def novelty(self, Y: Any) -> Floats:
        """How strange each row is: higher is stranger."""
        return np.array(
            [np.inf if each is None else each for each in self._for_rows("predictions", "novelty", Y)]
        )

    def sample(self, n: int, *, seed: int = 0, restore: bool = True) -> Floats:
        """Draw `n` rows from the posterior predictive; with `restore`, in the original columns."""
        body = {"count": n, "seed": seed, "restore": restore}
        return np.array(self._connection.post(f"{self._path}/samples", body)["rows"], np.float64)

    def cancel(self) -> Self:
        """Stop it, and wait while a worker makes a result of what it has sampled."""
        super().cancel()
        while (info := self.info)["state"] == "cancelled" and info["stage"] and not info["waiting"]:
            time.sleep(0.1)
        return self

    def extend(self, sweeps: int) -> Self:
        """Let it run for this many more sweeps, or steps."""
        self._connection.post(f"{self._path}/extend", {"sweeps": sweeps})
        return self

    def _status(self, info: Json) -> str:
        doing = info["stage"] if info["state"] == "running" and info["stage"] else info["state"]
        found = measures_in(info["summary"])
        headlines = (
            f"{quantity(name).label.lower()} {found[name]['mean']:.2f} {quantity(name).unit}"
            for name in HEADLINES
            if name in found
        )
        return ", ".join(filter(None, (doing, info["waiting"], next(headlines, None))))

    def _cause(self, info: Json) -> str:
        return str(info["error"])
