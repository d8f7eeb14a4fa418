"""Every setting of the service. Each is read from the variable DIRICHLENS_<NAME>."""

from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MIB = 2**20
GIB = 2**30

Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Names = Annotated[
    list[str],
    NoDecode,
    BeforeValidator(lambda names: names.replace(",", " ").split() if isinstance(names, str) else names),
]
Prefix = Annotated[
    str, Field(pattern=r"^(/[A-Za-z0-9_.~@-]+)*/?$"), AfterValidator(lambda path: path.rstrip("/"))
]


class Settings(BaseSettings):
    """The defaults run everything from one folder, with no other server."""

    model_config = SettingsConfigDict(
        env_prefix="DIRICHLENS_", env_ignore_empty=True, use_attribute_docstrings=True
    )

    data_dir: Folder = Field(default_factory=lambda: platformdirs.user_data_path("dirichlens"))
    """The folder for the embedded database, broker and storage, and for caches."""
    database_url: str | None = Field(None, repr=False)
    """A PostgreSQL URL. By default SQLite, in the data folder."""
    allow_network_disk: bool = False
    """Whether SQLite may be kept on a network disk, such as NFS, where it can be corrupted."""
    redis_url: str | None = Field(None, repr=False)
    """A Redis URL, for waking workers and live pages. By default a SQLite file in the data folder."""
    storage_url: str | None = None
    """Where arrays and checkpoints go: a folder or s3://bucket/prefix. By default in the data folder."""
    storage_options: dict[str, Any] = Field(default_factory=dict, repr=False)
    """JSON options for the storage's fsspec file system, such as endpoint_url, key and secret."""
    cache_bytes: int = Field(10 * GIB, ge=0)
    """The most that local copies of remote arrays may take, on each machine."""
    min_free_bytes: int = Field(128 * MIB, ge=0)
    """Disk space that arrays leave free, so that the database can still record what happened."""
    datasets_dir: Folder = Field(
        default_factory=lambda: platformdirs.user_cache_path("dirichlens") / "datasets"
    )
    """The folder for downloaded data sets."""

    require_token: bool | None = None
    """Whether requests need a token. By default they do, except on loopback with no proxy configured."""
    initial_token: str | None = Field(None, pattern=r"^[!-~]+$", min_length=32, max_length=200, repr=False)
    """A secret to accept as the read-write token named "initial", for set-ups that start unattended."""
    allowed_hosts: Names = Field(default_factory=list)
    """Host names that the server answers to besides loopback's, separated by commas."""
    private_models: bool = False
    """Whether anyone who may start a study may use the workers' Hugging Face token and all of their cache."""
    root_path: Prefix = ""
    """The path prefix that a reverse proxy serves it under and strips, such as /dirichlens."""
    trusted_proxies: Names = Field(default_factory=lambda: ["127.0.0.1", "::1"])
    """Addresses or networks whose X-Forwarded-For and -Proto headers count, separated by commas."""

    log_level: Literal["debug", "info", "warning", "error"] = "warning"
    """The least severe log lines to write. At "info" there is one for each request and each finished job."""
    log_format: Literal["text", "json"] = "text"
    """Log lines as text, or as one JSON object each."""

    threads: int | None = Field(None, ge=1)
    """Threads for each worker. By default its share of the cores, and at most OMP_NUM_THREADS."""
    worker_niceness: int = Field(10, ge=0, le=19)
    """How readily workers yield the processor, as for nice(1), so that the API and a browser stay prompt."""
    worker_memory_bytes: int | None = Field(None, ge=1)
    """The memory that a worker offers to a job. By default the machine's, or its control group's limit."""
    step_seconds: float = Field(0.2, gt=0)
    """How long a job works between commits, at least."""
    turn_seconds: float = Field(1.0, ge=0)
    """How long a job keeps its worker while other jobs wait, at least."""
    lease_seconds: float = Field(15.0, ge=1)
    """How long a worker may be silent before its job goes to another."""
    max_crashes: int = Field(8, ge=1)
    """A job fails when it has lost this many workers in a row without a commit."""
    orphan_seconds: float = Field(3600.0, ge=0)
    """How long a stored file may go unnamed by the database before it is deleted."""

    max_upload_bytes: int = Field(2 * GIB, ge=1)
    """The largest upload."""
    max_unpacked_bytes: int = Field(8 * GIB, ge=1)
    """The most that an upload may unpack to."""
    max_rows: int = Field(5_000_000, ge=2)
    """The most rows in a representation."""
    max_columns: int = Field(200_000, ge=1)
    """The most columns in a representation."""
    max_arrays: int = Field(1000, ge=1)
    """The most arrays in an upload."""
    parse_seconds: float = Field(300.0, gt=0)
    """The longest that reading an upload may take."""
    parse_memory_bytes: int = Field(8 * GIB, ge=1)
    """The most memory that reading an upload may take."""
    max_chains: int = Field(64, ge=1)
    """The most chains in an analysis."""
    max_sweeps: int = Field(1_000_000, ge=1)
    """The most sweeps in a chain, extensions included."""
    max_dims: int = Field(1024, ge=1)
    """The most dimensions that a full-covariance mixture may model."""
    max_study_jobs: int = Field(5000, ge=1)
    """The most jobs that one study may lead to."""
    max_queued_jobs: int = Field(10_000, ge=1)
    """New work is refused while this many jobs are queued or running."""
    max_streams: int = Field(1000, ge=1)
    """The most event streams that each API process keeps open."""
