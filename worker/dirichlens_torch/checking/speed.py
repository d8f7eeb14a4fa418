"""Our loops against plain PyTorch ones with a DataLoader, on the same network and device.

Our training includes the test accuracy after each epoch and the checkpoint. The plain loops have neither, and
their images are standardised before the clock starts.
"""

import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch

from dirichlens.gp.options import GroupOptions, LatentOptions
from dirichlens.studies.options import CnnStudy, VaeStudy
from dirichlens.studies.plan import CnnNetwork, VaeNetwork
from dirichlens_torch.checking import models
from dirichlens_torch.checking.plain import Loop, plain_cnn, plain_extraction, plain_vae, to_extract
from dirichlens_torch.cnn.training import CnnTraining
from dirichlens_torch.data.dataset import SplitImages
from dirichlens_torch.gp.groups import GroupsRun
from dirichlens_torch.gp.latent import LatentRun
from dirichlens_torch.gp.run import BoundRun
from dirichlens_torch.probing.extraction import extract
from dirichlens_torch.training import NetworkTraining
from dirichlens_torch.vae.training import VaeTraining

CNNS = [
    (CnnNetwork("8x64", "true", 1), 128),
    (CnnNetwork("8x64", "augmented", 1), 128),
    (CnnNetwork("11x128", "true", 1), 512),
]
"""With their batch sizes."""
_PLAIN = "a plain loop"


class Race(NamedTuple):
    name: str
    baseline: str
    theirs: Callable[[], Loop]
    ours: Callable[[], Loop]
    repeats: int

    def ratio(self) -> float:
        theirs, ours = median_seconds([self.theirs(), self.ours()], self.repeats)
        return theirs / ours


def races(device: torch.device, examples: int = 20_480, side: int = 32, repeats: int = 3) -> Iterator[Race]:
    def with_plain(name: str, plain: Callable[..., Loop], ours: Callable[..., Loop], *given: Any) -> Race:
        return Race(name, _PLAIN, partial(plain, *given, device), partial(ours, *given, device), repeats)

    data = models.pictures(examples, side)
    for network, batch in CNNS:
        name = f"CNN training, {network.architecture} {network.condition}"
        yield with_plain(name, plain_cnn, our_cnn, data, network, min(batch, examples))
    vae = VaeStudy(architecture="convolutional", width=32, batch_size=min(64, examples))
    yield with_plain("VAE training", plain_vae, _our_vae, data, vae)
    yield with_plain("Extraction", plain_extraction, _our_extraction, data)
    # No plain loop maximises the same bound.
    for name, kind, options in (
        ("latent map", LatentRun, LatentOptions),
        ("unit groups", GroupsRun, GroupOptions),
    ):
        steps = partial(_gp_steps, kind, options(restarts=1), min(examples, 2048))
        yield Race(
            f"GP {name}", "one CPU core", partial(steps, torch.device("cpu")), partial(steps, device), repeats
        )


def median_seconds(
    loops: Sequence[Loop], repeats: int, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """In turns, so that a busy spell slows all alike. A first round only warms up."""
    times: list[list[float]] = [[] for _ in loops]
    for _ in range(1 + repeats):
        for loop, own in zip(loops, times, strict=True):
            began = clock()
            loop()
            own.append(clock() - began)
    return [statistics.median(own[1:]) for own in times]


def our_cnn(
    data: SplitImages, network: CnnNetwork, batch: int, device: torch.device, *, mixed_precision: bool = True
) -> Loop:
    study = CnnStudy(epochs=60, batch_size=batch, mixed_precision=mixed_precision)
    return partial(_our_epoch, CnnTraining(study, network, data, device))


def _our_vae(data: SplitImages, study: VaeStudy, device: torch.device) -> Loop:
    return partial(_our_epoch, VaeTraining(study, VaeNetwork("kl", 1), data, device))


def _our_epoch(training: NetworkTraining) -> None:
    training._train(training.step + training.steps_per_epoch, math.inf)
    training.checkpoint()


def _our_extraction(data: SplitImages, device: torch.device) -> Loop:
    model, layers, batches = to_extract(data, device)
    return partial(extract, model, batches, layers)


def _gp_steps(kind: type[BoundRun[Any, Any]], options: Any, rows: int, device: torch.device) -> Loop:
    run = kind(kind.prepare([models.units(rows, 64)], options), options, device=device)

    def steps() -> None:
        for _ in range(5):
            run.advance(0)

    return steps
