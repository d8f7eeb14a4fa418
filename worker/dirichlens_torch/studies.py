"""Whole studies in this process, with no server."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from tqdm.auto import tqdm

import dirichlens
from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.studies.options import CnnStudy, PretrainedStudy, VaeStudy
from dirichlens.studies.plan import Point, cnn_groups, vae_networks
from dirichlens_torch.cnn.neurons import pool_units
from dirichlens_torch.cnn.training import CnnTraining
from dirichlens_torch.data.sources import study_data
from dirichlens_torch.device import default_device
from dirichlens_torch.result import StudyResult
from dirichlens_torch.training import NetworkTraining
from dirichlens_torch.vae.training import CODES, VaeTraining
from dirichlens_torch.workspace import KeptNetwork, Workspace

__all__ = ["CnnStudy", "PretrainedStudy", "VaeStudy", "run_study"]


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
    with ExitStack() as scratch:
        kept = Path(scratch.enter_context(TemporaryDirectory()) if folder is None else folder)
        own = None if data is None else Path(data)
        runner = _Runner(
            own, kept, torch.device(device or default_device()), progress, StudyResult(study.axis)
        )
        if isinstance(study, CnnStudy):
            runner.cnn(study)
        elif isinstance(study, VaeStudy):
            runner.vae(study)
        else:
            runner.pretrained(study, labelled)
    if not runner.result.fits:
        name, cause = next(iter(runner.result.failures.items()))
        raise InputError(f"Nothing in the study could be analysed. {name}: {cause}")
    return runner.result


@dataclass
class _Runner:
    own: Path | None
    folder: Path
    device: torch.device
    progress: bool
    result: StudyResult

    def cnn(self, study: CnnStudy) -> None:
        data = study_data(study, self.own)
        workspace = Workspace(self.folder, study, data)
        for group in cnn_groups(study):
            layers = group[0].recorded(study)
            copies: dict[int, KeptNetwork] = {}
            for network in tqdm(group, group[0].title(study), unit="network", disable=not self.progress):
                kept = workspace.network(network)
                if not self._train(network.name(study), kept, partial(CnnTraining, study, network, data)):
                    continue
                copies[network.copy] = kept
                for epoch, layer in layers if network.in_example_view(study) else ():
                    point = network.point(study, "examples", layer, epoch)
                    self._analyse(point, kept.activations(epoch, layer), data.test_labels)
            for epoch, layer in layers if copies and "neurons" in study.views else ():
                units = {copy: partial(kept.activations, epoch, layer) for copy, kept in copies.items()}
                self._analyse(group[0].point(study, "neurons", layer, epoch), *pool_units(units))

    def vae(self, study: VaeStudy) -> None:
        from dirichlens_torch.vae.grids import image_grids

        data = study_data(study, self.own)
        workspace = Workspace(self.folder, study, data)
        for network in tqdm(vae_networks(study), unit="network", disable=not self.progress):
            name, kept = network.name(study), workspace.network(network)
            if self._train(name, kept, partial(VaeTraining, study, network, data)):
                self._analyse(network.point(study), kept.activations(study.epochs, CODES), data.test_labels)
            if name in self.result.fits:
                shape, fit = data.test.pixels.shape[1:], self.result.fits[name]
                self.result.grids[name] = image_grids(study, kept.load()[1], shape, fit, self.device)

    def pretrained(self, study: PretrainedStudy, labelled: bool) -> None:
        from dirichlens_torch.pretrained.probe import PretrainedProbe

        with PretrainedProbe(study, self.own, self.device, labelled=labelled) as probe:
            starts = tqdm(range(0, probe.count, study.batch_size), unit="batch", disable=not self.progress)
            parts = [probe.record(start) for start in starts]
            for point, values, labels in probe.representations(parts):
                self._analyse(point, values, labels)

    def _train(self, name: str, kept: KeptNetwork, start: Callable[[torch.device], NetworkTraining]) -> bool:
        try:
            kept.train(start(self.device))
        except InputError as error:
            self.result.failures[name] = str(error)
        self.result.training[name] = kept.curve
        return name not in self.result.failures

    def _analyse(self, point: Point, values: Array, labels: Array | None) -> None:
        try:
            fit = dirichlens.fit(values, labels=labels, progress=False, **point.options.model_dump())
        except InputError as error:
            self.result.failures[point.name] = str(error)
        else:
            self.result.points[point.name], self.result.fits[point.name] = point, fit
