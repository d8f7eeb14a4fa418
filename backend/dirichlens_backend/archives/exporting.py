"""Export an experiment."""

import hashlib
import platform
import zipfile
from collections.abc import Iterable
from importlib.metadata import version
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from pydantic_core import to_json
from sqlalchemy import select
from sqlalchemy.orm import Session

from dirichlens_backend.archives import manifest
from dirichlens_backend.archives.manifest import (
    ExperimentPart,
    JobColumns,
    JobPart,
    Manifest,
    RecordPart,
    RepresentationPart,
)
from dirichlens_backend.uploads.scratch import check_room
from dirichlens_store import artifacts, experiments, jobs, metrics, progress
from dirichlens_store.errors import Conflict
from dirichlens_store.store import Store
from dirichlens_store.tables import ACTIVE, Job, Representation

_PACKAGES = ("dirichlens", "numpy", "scipy", "numba", "scikit-learn", "torch", "gpytorch")
_CHANGED = "The experiment changed while it was being exported. Try again."


def write_archive(store: Store, experiment_id: str, path: Path) -> None:
    with store.read() as session:
        experiment = ExperimentPart.model_validate(experiments.get(session, experiment_id))
        own_jobs = _jobs(session, experiment_id)
        own = select(Representation).filter_by(experiment_id=experiment_id).order_by(Representation.position)
        # An analysis may also use a representation of another experiment.
        used = {
            each.id: each
            for each in (*session.scalars(own), *(row for job in own_jobs for row in job.inputs))
        }
    if active := sum(job.state in ACTIVE for job in own_jobs):
        raise Conflict(
            f"{active} of this experiment's jobs are queued or running. Wait for them, or pause it."
        )

    # Arrays hardly compress, so only the JSON is deflated.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        try:
            described = Manifest(
                format=manifest.FORMAT,
                version=manifest.VERSION,
                versions={"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
                experiment=experiment,
                representations=[RepresentationPart.model_validate(row) for row in used.values()],
                jobs=[_write_job(store, job, archive) for job in own_jobs],
            )
            archive.writestr(manifest.MANIFEST, described.model_dump_json(indent=1))
            _write_metrics(store, experiment_id, archive)
            for key in sorted(described.stored_files()):
                if manifest.file_member(key) not in archive.NameToInfo:
                    check_room(path.parent, store.blobs.size(key), store.settings)
                    archive.write(store.blobs.path(key), manifest.file_member(key), zipfile.ZIP_STORED)
        except FileNotFoundError as error:
            raise Conflict(_CHANGED) from error

    with store.read() as session:
        if _standing(_jobs(session, experiment_id)) != _standing(own_jobs):
            raise Conflict(_CHANGED)


def _jobs(session: Session, experiment_id: str) -> list[Job]:
    query = select(Job).filter_by(experiment_id=experiment_id).order_by(Job.created_at, Job.id)
    return list(session.scalars(query))


def _standing(found: Iterable[Job]) -> dict[str, int]:
    return {job.id: job.steps for job in found}


def _write_metrics(store: Store, experiment_id: str, archive: zipfile.ZipFile) -> None:
    with archive.open(manifest.METRICS, "w", force_zip64=True) as member:
        for page in metrics.pages(store, experiment_id):
            for (name, condition, copy), stretch in groupby(page, itemgetter(0, 1, 2)):
                *_, positions, values = map(list, zip(*stretch, strict=True))
                part = {"name": name, "condition": condition, "copy": copy}
                member.write(to_json(part | {"positions": positions, "values": values}) + b"\n")


def _write_job(store: Store, job: Job, archive: zipfile.ZipFile) -> JobPart:
    with store.read() as session:
        records, files = progress.rows(session, job.id), artifacts.of(session, job.id)
        after = [earlier.id for earlier in jobs.prerequisites(session, job.id)]
    lines = (RecordPart.model_validate(row).model_dump_json() + "\n" for row in records)
    archive.writestr(manifest.progress_member(job.id), "".join(lines))

    digest = None
    if (checkpoint := jobs.read_checkpoint(store, job.id)) is not None:
        digest = hashlib.sha256(checkpoint).hexdigest()
        if manifest.file_member(digest) not in archive.NameToInfo:
            archive.writestr(manifest.file_member(digest), checkpoint, zipfile.ZIP_STORED)
    columns = {
        name: getattr(job, name) for name in (*JobColumns.model_fields, "id", "kind", "state", "options")
    }
    links = {
        "inputs": [row.id for row in job.inputs],
        "after": after,
        "checkpoint": digest,
        "artifacts": files,
    }
    return JobPart.model_validate(columns | links)
