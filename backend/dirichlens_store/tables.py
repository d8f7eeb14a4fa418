"""The tables. A change here needs a migration; a test compares the two."""

from typing import Any, ClassVar, Literal

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, MetaData
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from dirichlens_store.columns import Words, new_id, now

State = Literal["queued", "running", "paused", "done", "failed", "cancelled"]
Axis = Literal["layer", "beta", "epoch", "depth"]
View = Literal["examples", "neurons"]
Queue = Literal["cpu", "gpu"]

ACTIVE = ("queued", "running")
ENDED = ("done", "failed", "cancelled")
QUEUES = ("cpu", "gpu")


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Words,
        int: BigInteger,
        float: Double,
        dict[str, Any]: JSON,
        list[str]: JSON,
    }
    # Rows are read after their session has closed, so times set by the database must come back at once.
    __mapper_args__: Any = {"eager_defaults": True}  # noqa: RUF012


def _owner(column: str) -> ForeignKey:
    return ForeignKey(column, ondelete="CASCADE")


class Installation(Base):
    """One row. Its id is also written to the storage, to tell whose files those are."""

    __tablename__ = "installation"
    id: Mapped[str] = mapped_column(primary_key=True)
    collected_at: Mapped[float] = mapped_column(default=0)


class Blob(Base):
    """A stored file, named by the SHA-256 of its content."""

    __tablename__ = "blobs"
    key: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int]
    pinned_at: Mapped[float | None]
    """Set while the row that will name this file is still to be written."""


class Experiment(Base):
    __tablename__ = "experiments"
    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    notes: Mapped[str]
    tags: Mapped[list[str]]
    kind: Mapped[str]
    axis: Mapped[str]
    key: Mapped[str | None] = mapped_column(unique=True)
    created_at: Mapped[float] = mapped_column(default=now(), index=True)
    updated_at: Mapped[float] = mapped_column(default=now(), onupdate=now(), index=True)
    spec: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))


class Dataset(Base):
    """Uploaded images or text, which studies can run on."""

    __tablename__ = "datasets"
    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    kind: Mapped[str]
    key: Mapped[str] = mapped_column(ForeignKey("blobs.key"), index=True)
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)
    created_at: Mapped[float] = mapped_column(default=now())


class Representation(Base):
    __tablename__ = "representations"
    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    experiment_id: Mapped[str] = mapped_column(_owner("experiments.id"), index=True)
    name: Mapped[str]
    view: Mapped[str]
    condition: Mapped[str]
    position: Mapped[float]
    layer: Mapped[str | None]
    copy: Mapped[int]
    rows: Mapped[int]
    columns: Mapped[int]
    values_key: Mapped[str] = mapped_column(ForeignKey("blobs.key"), index=True)
    labels_key: Mapped[str | None] = mapped_column(ForeignKey("blobs.key"), index=True)
    images_key: Mapped[str | None] = mapped_column(ForeignKey("blobs.key"), index=True)
    created_at: Mapped[float] = mapped_column(default=now())
    notices: Mapped[list[str]]
    details: Mapped[dict[str, Any]]
    origins_key: Mapped[str | None] = mapped_column(ForeignKey("blobs.key"), index=True)
    """Who its rows are, unless they are simply a file's rows in their order."""
    control: Mapped[str | None]
    """What kind of control it is, if it is one."""


class Metric(Base):
    """One value of a user's own, such as the loss after an epoch."""

    __tablename__ = "metrics"
    experiment_id: Mapped[str] = mapped_column(_owner("experiments.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    condition: Mapped[str] = mapped_column(primary_key=True)
    copy: Mapped[int] = mapped_column(primary_key=True)
    position: Mapped[float] = mapped_column(primary_key=True)
    value: Mapped[float | None]


class Job(Base):
    """Work for a worker. An analysis is a job with `is_analysis` set."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "queue", "turn"),
        Index(None, "queue", "served"),
        Index(None, "experiment_id", "queue", "turn"),
        Index(None, "is_analysis", "created_at"),
    )
    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    experiment_id: Mapped[str | None] = mapped_column(_owner("experiments.id"))
    representation_id: Mapped[str | None] = mapped_column(_owner("representations.id"), index=True)
    """The first input, which places an analysis on its experiment's curves."""
    kind: Mapped[str]
    is_analysis: Mapped[bool] = mapped_column(default=False)
    name: Mapped[str]
    state: Mapped[str] = mapped_column(default="queued", index=True)

    queue: Mapped[str] = mapped_column(default="cpu")
    memory: Mapped[int] = mapped_column(default=0)
    """Estimated bytes, or 0 if unknown."""
    turn: Mapped[int | None]
    """Its place in the queue. Set only while it waits for a worker."""
    served: Mapped[int] = mapped_column(default=0)
    """The last turn at which it was claimed."""
    not_before: Mapped[float] = mapped_column(default=0)
    attempt: Mapped[int] = mapped_column(default=0)
    """Grows whenever the job changes hands. A worker's writes count only under the number that it claimed."""
    crashes: Mapped[int] = mapped_column(default=0)
    """Workers lost since the last commit."""
    worker_id: Mapped[str | None] = mapped_column(index=True)
    lease_until: Mapped[float | None]

    stage: Mapped[str] = mapped_column(default="")
    completed: Mapped[float] = mapped_column(default=0)
    total: Mapped[float] = mapped_column(default=1)
    seconds: Mapped[float] = mapped_column(default=0)
    rate: Mapped[float | None]
    """SharedAnswer progress per second on the clock, time in the queue included."""
    steps: Mapped[int] = mapped_column(default=0)
    seq: Mapped[int] = mapped_column(default=0)
    checkpoint: Mapped[str | None]
    headline: Mapped[float | None]

    created_at: Mapped[float] = mapped_column(default=now())
    started_at: Mapped[float | None]
    stepped_at: Mapped[float | None]
    finished_at: Mapped[float | None]
    updated_at: Mapped[float] = mapped_column(default=now(), onupdate=now(), index=True)
    error: Mapped[str | None]
    options: Mapped[dict[str, Any]]
    summary: Mapped[dict[str, Any]] = mapped_column(default=dict)

    inputs: Mapped[list[Representation]] = relationship(
        secondary="job_inputs", order_by="JobInput.place", viewonly=True, lazy="selectin"
    )

    @property
    def concluding(self) -> bool:
        """Whether it was cancelled, and a worker has yet to make a result of what it had done by then."""
        return self.state == "cancelled" and (self.turn, self.worker_id) != (None, None)


class JobInput(Base):
    __tablename__ = "job_inputs"
    job_id: Mapped[str] = mapped_column(_owner("jobs.id"), primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)
    representation_id: Mapped[str] = mapped_column(_owner("representations.id"), index=True)


class Prerequisite(Base):
    """`job_id` starts only when `after_id` has ended, in whatever way."""

    __tablename__ = "prerequisites"
    job_id: Mapped[str] = mapped_column(_owner("jobs.id"), primary_key=True)
    after_id: Mapped[str] = mapped_column(_owner("jobs.id"), primary_key=True, index=True)
    place: Mapped[int]


class Progress(Base):
    """What a job reported, in order. Rows are only ever appended, and `seq` has no gaps."""

    __tablename__ = "progress"
    __table_args__ = (Index(None, "job_id", "name", "completed"),)
    job_id: Mapped[str] = mapped_column(_owner("jobs.id"), primary_key=True)
    seq: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    completed: Mapped[float]
    """How far the job had come with the step that wrote this row."""
    data: Mapped[dict[str, Any]]


class Artifact(Base):
    """A named file that a job was given or has made."""

    __tablename__ = "artifacts"
    job_id: Mapped[str] = mapped_column(_owner("jobs.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(ForeignKey("blobs.key"), index=True)
    media_type: Mapped[str]
    size: Mapped[int]


class Worker(Base):
    __tablename__ = "workers"
    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    pid: Mapped[int]
    machine: Mapped[str]
    """Equal for workers that share their cores."""
    queues: Mapped[list[str]]
    threads: Mapped[int]
    device: Mapped[str]
    memory: Mapped[int]
    job_id: Mapped[str | None]
    started_at: Mapped[float] = mapped_column(default=now())
    seen_at: Mapped[float] = mapped_column(default=now())


class IdempotencyKey(Base):
    __tablename__ = "idempotency_keys"
    key: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    response: Mapped[dict[str, Any]]
    created_at: Mapped[float] = mapped_column(default=now(), index=True)


class Token(Base):
    __tablename__ = "tokens"
    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str] = mapped_column(unique=True)
    digest: Mapped[str] = mapped_column(unique=True)
    can_write: Mapped[bool]
    created_at: Mapped[float] = mapped_column(default=now())
    last_used_at: Mapped[float | None]
    revoked_at: Mapped[float | None]
