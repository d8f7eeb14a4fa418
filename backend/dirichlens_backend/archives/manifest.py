"""The format of an archive.

`manifest.json` describes everything. Each stored file is `files/<its SHA-256>`, and each job's progress
records are the lines of `progress/<its id>.jsonl`. The lines of `metrics.jsonl` hold the user's own metrics.
A change that old servers would misread needs
a higher `VERSION`.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from dirichlens.recordings import Control
from dirichlens_store import metrics
from dirichlens_store.tables import Axis, Queue, State, View

FORMAT: Literal["dirichlens experiment"] = "dirichlens experiment"
VERSION = 3
MANIFEST = "manifest.json"
METRICS = "metrics.jsonl"

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Id = Annotated[str, Field(pattern=r"^\w{1,64}$")]
Text = Annotated[str, Field(max_length=20_000)]
Key = Annotated[str, Field(min_length=1, max_length=500)]
Count = Annotated[int, Field(ge=0, lt=2**53)]
Number = Annotated[float, Field(ge=-1e15, le=1e15)]
Moment = Annotated[float, Field(ge=0, le=1e10)]


def file_member(sha256: str) -> str:
    return f"files/{sha256}"


def progress_member(job_id: str) -> str:
    return f"progress/{job_id}.jsonl"


class Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, from_attributes=True, serialize_by_alias=True)


class Heading(Part):
    """What every version of the format starts with."""

    format: Literal["dirichlens experiment"]
    version: int


class ExperimentPart(Part):
    name: Text
    notes: Text
    tags: list[Key]
    kind: Key
    axis: Axis
    spec: dict[str, Any] | None


class RepresentationPart(Part):
    id: Id
    name: Text
    view: View
    condition: Text
    position: Number
    layer: Text | None
    copy_number: Count = Field(alias="copy")
    control: Control | None = None
    rows: Count
    columns: Count
    values_key: Sha256
    labels_key: Sha256 | None
    images_key: Sha256 | None
    origins_key: Sha256 | None = None
    notices: list[str]
    details: dict[str, Any]


class ArtifactPart(Part):
    name: Key
    key: Sha256
    media_type: Annotated[str, Field(pattern=r"^[\w.+-]+/[\w.+-]+$")]


class JobColumns(Part):
    """The columns of a job that mean the same on another server."""

    name: Text
    is_analysis: bool
    queue: Queue
    memory: Count
    stage: Text
    completed: Number
    total: Number
    seconds: Number
    steps: Count
    headline: float | None
    error: str | None
    created_at: Moment
    started_at: Moment | None
    finished_at: Moment | None
    summary: dict[str, Any]


class JobPart(JobColumns):
    id: Id
    kind: Annotated[str, Field(pattern=r"^[a-z][a-z_]{0,63}$")]
    state: State
    options: dict[str, Any]
    """Every setting, the seed included."""
    inputs: list[Id]
    after: list[Id]
    checkpoint: Sha256 | None
    artifacts: list[ArtifactPart]


class RecordPart(Part):
    name: Annotated[str, Field(pattern=r"^\w{1,64}$")]
    completed: Number
    data: dict[str, Any]


class MetricPart(Part):
    """A stretch of one run's values of one metric."""

    name: metrics.Name
    condition: metrics.Condition
    copy_number: Count = Field(alias="copy")
    positions: list[float] = Field(min_length=1, fail_fast=True)
    values: list[float | None] = Field(fail_fast=True)

    @model_validator(mode="after")
    def _pair_up(self) -> Self:
        if len(self.positions) != len(self.values):
            raise ValueError("each position needs one value")
        return self


class Manifest(Heading):
    versions: dict[str, str]
    """Of Dirichlens and what it computes with, on the server that wrote the archive."""
    experiment: ExperimentPart
    representations: list[RepresentationPart]
    jobs: list[JobPart]

    def stored_files(self) -> set[str]:
        """The hashes of the arrays and artifacts. Checkpoints are kept apart from those."""
        arrays = (
            (each.values_key, each.labels_key, each.images_key, each.origins_key)
            for each in self.representations
        )
        artifacts = {artifact.key for job in self.jobs for artifact in job.artifacts}
        return {key for keys in arrays for key in keys if key} | artifacts
