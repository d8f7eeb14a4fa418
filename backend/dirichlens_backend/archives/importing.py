"""Import an experiment: all of it, or nothing."""

from collections.abc import Mapping
from contextlib import ExitStack

from sqlalchemy.orm import Session

from dirichlens_backend.archives.manifest import JobColumns, JobPart, RepresentationPart
from dirichlens_backend.archives.opening import Archive
from dirichlens_backend.dependencies import Idempotency
from dirichlens_backend.uploads.scratch import PendingBlobs
from dirichlens_store import curves, experiments, jobs, metrics, representations
from dirichlens_store.kinds import kind_named
from dirichlens_store.store import Store
from dirichlens_store.tables import Job, Prerequisite, Representation
from dirichlens_store.views import AnalysisView, ExperimentView


def import_archive(store: Store, archive: Archive, once: Idempotency, sha256: str) -> ExperimentView:
    described = archive.manifest
    with store.read() as session:
        if earlier := once.seen(session, sha256):
            return ExperimentView.model_validate(earlier)
    for part in described.representations:
        archive.check_arrays(part)
    archive.check_metrics()

    with PendingBlobs(store) as blobs, ExitStack() as undo:
        for key in described.stored_files():
            blobs.put(archive.file(key))
        checkpoints = {}
        for job in described.jobs:
            if job.checkpoint:
                checkpoints[job.id] = jobs.save_checkpoint(store, archive.file(job.checkpoint).read_bytes())
                undo.callback(store.storage.remove, checkpoints[job.id])
        view = blobs.commit(
            lambda session: once(session, sha256, lambda: _add(store, session, archive, checkpoints, sha256))
        )
        undo.pop_all()
    return view


def _add(
    store: Store, session: Session, archive: Archive, checkpoints: Mapping[str, str], sha256: str
) -> ExperimentView:
    described = archive.manifest
    experiment = experiments.create(session, **described.experiment.model_dump())
    metrics.record(session, experiment.id, archive.metric_values())
    origin = {"archive_sha256": sha256, "versions": described.versions}
    inputs = {
        part.id: _add_representation(session, experiment.id, part, origin)
        for part in described.representations
    }
    added: dict[str, Job] = {}
    for part in described.jobs:
        added[part.id] = jobs.restore(
            session,
            part.kind,
            part.options,
            state=part.state,
            experiment_id=experiment.id,
            inputs=[inputs[id] for id in part.inputs],
            progress_rows=[(record.name, record.completed, record.data) for record in archive.records(part)],
            artifacts={artifact.name: (artifact.key, artifact.media_type) for artifact in part.artifacts},
            checkpoint=checkpoints.get(part.id),
            **part.model_dump(include=set(JobColumns.model_fields)),
        )
        _check_limits(store, part, added[part.id])
    for part in described.jobs:
        earlier = [added[id].id for id in dict.fromkeys(part.after) if id in added]
        session.add_all(
            Prerequisite(job_id=added[part.id].id, after_id=id, place=place)
            for place, id in enumerate(earlier)
        )
    session.flush()

    # What the lists could not show must not get in, or they would fail for every user.
    with archive.blaming("its results"):
        for job in filter(lambda job: job.is_analysis, added.values()):
            AnalysisView.of(job)
        curves.points(session, experiment.id)
        return experiments.overviews(session, [experiment])[0]


def _add_representation(
    session: Session, experiment_id: str, part: RepresentationPart, origin: Mapping[str, object]
) -> Representation:
    return representations.add(
        session,
        experiment_id,
        part.name,
        representations.Stored(
            part.rows, part.columns, part.values_key, part.labels_key, part.images_key, part.origins_key
        ),
        # The first server's versions are the ones that computed the results, so a later import keeps them.
        details={"imported": origin} | part.details,
        **part.model_dump(
            include={"view", "condition", "position", "layer", "copy_number", "control", "notices"}
        ),
    )


def _check_limits(store: Store, part: JobPart, job: Job) -> None:
    """An analysis that could be resumed here must be within this server's limits."""
    if part.is_analysis and part.state != "done":
        kind = kind_named(part.kind)
        kind.check(kind.options.model_validate(part.options), job.inputs, store.settings)
