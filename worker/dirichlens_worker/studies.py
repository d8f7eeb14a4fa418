"""Runs a study's work as a job: what it records becomes representations, whose analyses are queued."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy.orm import Session

from dirichlens.steps import Step, Task, Work
from dirichlens.studies.options import TrainedStudy
from dirichlens.studies.plan import GRIDS
from dirichlens_store import representations, studies
from dirichlens_store.tables import Artifact
from dirichlens_torch.study_steps import FinishedJob, StudyStep, StudyTask
from dirichlens_worker.adapter import Adapter, StoredFiles
from dirichlens_worker.work import Commit, Context

if TYPE_CHECKING:
    from dirichlens_torch.data.dataset import SplitImages

# Networks take turns on a worker, and those of one study should not each load its data again.
_last_images: dict[str | None, "SplitImages"] = {}


def _own_data(job: Context) -> Path | None:
    with job.store.read() as session:
        uploaded = session.get(Artifact, (job.id, studies.OWN_DATA))
    return None if uploaded is None else job.store.blobs.path(uploaded.key)


def _images(job: Context, study: TrainedStudy) -> "SplitImages":
    from dirichlens_torch.data.sources import study_data

    if job.experiment_id not in _last_images:
        _last_images.clear()
        _last_images[job.experiment_id] = study_data(study, _own_data(job), job.store.settings.datasets_dir)
    return _last_images[job.experiment_id]


class StudyAdapter(Adapter):
    def __init__(self, make: Callable[[StudyTask], Work], job: Context) -> None:
        def made(task: Task) -> Work:
            done = (each for each in job.prerequisites if each.state == "done")
            return make(
                StudyTask(
                    **vars(task),
                    earlier=[FinishedJob(each.options, StoredFiles(job.store, each.id)) for each in done],
                    own_data=partial(_own_data, job),
                    images=partial(_images, job),
                    datasets=job.store.settings.datasets_dir,
                )
            )

        super().__init__(made, job)

    def _commit(self, step: Step) -> Commit:
        assert isinstance(step, StudyStep)
        store, experiment_id, commit = self._job.store, str(self._job.experiment_id), super()._commit(step)
        pictures = None if step.pictures is None else representations.save_array(store, step.pictures)
        saved = []
        for recording in step.recordings:
            stored = representations.save(
                store, recording.values, labels=recording.labels, origins=recording.origins
            )
            files = {name: store.blobs.put(data) for name, data in recording.handed_on.items()}
            saved.append((recording, replace(stored, images_key=pictures), files))

        def then(session: Session) -> None:
            for recording, stored, files in saved:
                analysis = studies.analyse(
                    store, session, experiment_id, recording.point, stored, recording.notices
                )
                if recording.follower is not None:
                    studies.queue(session, experiment_id, recording.follower, [analysis.id], files)

        grids = {
            name: replace(output, media_type="image/png")
            for name, output in commit.artifacts.items()
            if output and name.startswith(GRIDS)
        }
        return replace(
            commit,
            done=step.done,
            checkpoint=commit.checkpoint or None,
            artifacts={**commit.artifacts, **grids},
            then=then,
        )
