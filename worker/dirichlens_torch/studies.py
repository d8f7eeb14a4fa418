"""Whole studies in this process, with no server."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import torch
from PIL import Image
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
from dirichlens_torch.training import Row, Training
from dirichlens_torch.vae.training import CODES, VaeTraining
from dirichlens_torch.workspace import KeptNetwork, Workspace

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class StudyResult:
    """What a study found. Every dictionary is keyed by the name of a representation or a network."""

    points: dict[str, Point] = field(default_factory=dict)
    """Each representation's view, condition, position and copy."""
    fits: dict[str, "dirichlens.Fit"] = field(default_factory=dict)
    """Each representation's mixture."""
    training: dict[str, list[Row]] = field(default_factory=dict)
    """Each network's loss and accuracy over the epochs."""
    grids: dict[str, dict[str, Image.Image]] = field(default_factory=dict)
    """Each VAE's decoded draws: "prior", "predictive", "components" and "marginals"."""
    failures: dict[str, str] = field(default_factory=dict)
    """Why a network or an analysis failed. The rest of the study goes on without it."""

    def table(self) -> "pd.DataFrame":
        """One row for each representation, with its verdict and measures."""
        import pandas as pd

        rows = []
        for name, fit in self.fits.items():
            point, report = self.points[name], fit.report
            row = {"name": name, "view": point.view, "condition": point.condition, "position": point.position}
            row |= {"copy": point.copy, "rows": report.rows, "dims": report.dims, "verdict": report.verdict}
            for measure in ("relative_entropy", "total_correlation", "components"):
                if (estimate := getattr(report, measure)) is not None:
                    row[measure] = estimate.mean
                    for bound in ("low", "high", "minimum", "maximum"):
                        row[f"{measure}_{bound}"] = getattr(estimate, bound)
            rows.append(row)
        return pd.DataFrame(rows)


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
        runner = _Runner(own, kept, torch.device(device or default_device()), progress)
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
    result: StudyResult = field(default_factory=StudyResult)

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

    def _train(self, name: str, kept: KeptNetwork, start: Callable[[torch.device], Training]) -> bool:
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
