"""A whole kind of analysis, as docs/architecture.md says to add one: it sums a matrix row by row."""

import json
from dataclasses import dataclass

import pandas as pd
import plotly.graph_objects as go

from dirichlens.arrays import pack, unpack
from dirichlens.options import Options
from dirichlens.results.report import Estimate, Report
from dirichlens.results.result import Result
from dirichlens.steps import Step, Work
from dirichlens_store.kinds.declaration import AnalysisKind, Panel


class SumOptions(Options):
    """Sum the first rows."""

    rows: int = 4
    """How many to sum."""


class SumReport(Report):
    grand_total: Estimate


@dataclass
class Sums(Result):
    sums: list[float]

    @property
    def report(self):
        total = Estimate.with_error(sum(self.sums), 0.5)
        return SumReport(verdict="converged", advice="Sums are exact.", notices=[], grand_total=total)

    def tables(self):
        return {"sums": pd.DataFrame({"sum": self.sums})}

    def to_bytes(self):
        return pack("sums", 1, {"sums": self.sums}, {})

    @classmethod
    def from_bytes(cls, data):
        return cls(**unpack("sums", 1, data)[0])


class SumWork(Work):
    def __init__(self, task):
        self.values, self.rows = task.inputs[0].values, task.options["rows"]
        self.sums = json.loads(task.checkpoint or "[]")

    def advance(self, seconds, threads):
        if len(self.sums) == self.rows:
            return Step(result=Sums(self.sums))
        self.sums.append(float(self.values[len(self.sums)].sum()))
        return Step(completed=len(self.sums), progress=[("sum", {"sum": self.sums[-1]})])

    def checkpoint(self):
        return json.dumps(self.sums).encode()

    def summary(self):
        return Sums(self.sums).report.model_dump(mode="json")


TOY = AnalysisKind(
    name="toy",
    title="Row sums",
    purpose="What the rows add up to.",
    options=SumOptions,
    work="tests.service.toy:SumWork",
    unit="row",
    total=lambda options: options.rows,
    tables=("sums",),
    panels=[Panel("Each row", "Its sum.", lambda result: go.Figure(go.Bar(y=result.sums)))],
)
