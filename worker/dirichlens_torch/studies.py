"""Whole studies in this process, with no server."""

import io
from collections.abc import Callable, MutableMapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import cast

import torch
from PIL import Image
from tqdm.auto import tqdm

import dirichlens
from dirichlens.errors import InputError
from dirichlens.steps import FIT, show_step, store_files
from dirichlens.studies.options import CnnStudy, PretrainedStudy, TrainedStudy, VaeStudy
from dirichlens.studies.plan import GRIDS, TRAINED, PlannedJob, first_jobs, network_of
from dirichlens.studies.result import StudyResult
from dirichlens_torch.data.dataset import SplitImages
from dirichlens_torch.data.sources import study_data
from dirichlens_torch.study_steps import STUDY_WORK, FinishedJob, Recording, StudyTask
from dirichlens_torch.workspace import KeptNetwork, Workspace

__all__ = ["CnnStudy", "PretrainedStudy", "StudyResult", "VaeStudy", "run_study"]

_SECONDS_BETWEEN_CHECKPOINTS = 30


def run_study(
    study: CnnStudy | VaeStudy | PretrainedStudy,
    *,
    data: str | PathLike[str] | None = None,
    labelled: bool = False,
    folder: str | PathLike[str] | None = None,
    device: str | torch.device | None = None,
    progress: bool = True,
) -> StudyResult:
    """Train or load the study's networks, record their layers and analyse each one.

    `data` is your own folder or zip of images, or file of text, in place of `study.dataset`; with
    `labelled`, each line of text starts with its label and a tab. With a `folder`, checkpoints and
    activations are kept there: a second call goes on where the first one stopped.
    """
    own, result = None if data is None else Path(data), StudyResult(study.axis)
    images = study_data(study, own) if isinstance(study, TrainedStudy) else None
    task_for = partial(
        StudyTask,
        (),
        own_data=lambda: own,
        images=lambda _: cast(SplitImages, images),
        device=None if device is None else torch.device(device),
        serverless=True,
    )
    driver, finished = _Driver(task_for, result, progress), dict[str, FinishedJob]()
    with ExitStack() as scratch:
        if isinstance(study, TrainedStudy) and images is not None:
            kept = scratch.enter_context(TemporaryDirectory()) if folder is None else folder
            workspace = Workspace(Path(kept), study, images)
        for job in tqdm(first_jobs(study, labelled=labelled), unit="job", disable=not progress):
            files: MutableMapping[str, bytes] = {}
            if job.kind in TRAINED:
                network = network_of(job.options)[1]
                files, result.conditions[job.name] = workspace.network(network), network.title(study)
            if driver.run(job, files, [finished[name] for name in job.after if name in finished]):
                finished[job.name] = FinishedJob(job.options, files)
    if not result.fits:
        name, cause = next(iter(result.failures.items()))
        raise InputError(f"Nothing in the study could be analysed. {name}: {cause}")
    return result


@dataclass
class _Driver:
    """Does for a study's jobs what a server's workers do, one job after another."""

    task_for: Callable[..., StudyTask]
    result: StudyResult
    progress: bool

    def run(self, job: PlannedJob, files: MutableMapping[str, bytes], earlier: Sequence[FinishedJob]) -> bool:
        """Whether the job succeeded. The study goes on if it did not."""
        kept, checkpoint = files if isinstance(files, KeptNetwork) else None, None
        if kept is not None:
            self.result.training[job.name], checkpoint = kept.load()
        try:
            work = resolve_name(STUDY_WORK[job.kind])(
                self.task_for(job.options, files, checkpoint, earlier=earlier)
            )
            with tqdm(unit=work.unit, leave=False, disable=not self.progress) as bar:
                while True:
                    step = work.advance(
                        0 if kept is None else _SECONDS_BETWEEN_CHECKPOINTS, torch.get_num_threads()
                    )
                    store_files(step, files)
                    if kept is not None and not step.done:
                        self.result.training[job.name] += [row for _, row in step.progress]
                        kept.keep(self.result.training[job.name], work.checkpoint())
                    show_step(step, bar)
                    for recording in step.recordings:
                        self._analyse(recording)
                    if step.done:
                        return True
        except InputError as error:
            self.result.failures[job.name] = str(error)
            return False

    def _analyse(self, recording: Recording) -> None:
        result, point, files = self.result, recording.point, dict(recording.handed_on)
        try:
            fit = dirichlens.fit(
                recording.values, labels=recording.labels, progress=False, **point.options.model_dump()
            )
        except InputError as error:
            result.failures[point.name] = str(error)
            return
        result.points[point.name], result.fits[point.name] = point, fit
        result.cautions += [f"{point.name}: {notice}" for notice in recording.notices]
        if recording.follower and self.run(
            recording.follower, files, [FinishedJob({}, {FIT: fit.to_bytes()})]
        ):
            result.grids[point.name] = {
                name.removeprefix(GRIDS): Image.open(io.BytesIO(png)).copy()
                for name, png in files.items()
                if name.startswith(GRIDS)
            }
