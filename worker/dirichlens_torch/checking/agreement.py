"""What a device computes, beside what it should. Work that can stop is stopped and resumed on the device."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from dirichlens.arrays import Array
from dirichlens.gp.options import GroupOptions, LatentOptions
from dirichlens.options import TokenPool
from dirichlens.studies.options import CnnStudy, VaeStudy
from dirichlens.studies.plan import CnnNetwork, VaeNetwork
from dirichlens_torch.checking import models
from dirichlens_torch.cnn.training import CnnTraining
from dirichlens_torch.gp.groups import GroupsRun
from dirichlens_torch.gp.latent import LatentRun
from dirichlens_torch.gp.run import BoundRun
from dirichlens_torch.probing.extraction import extract
from dirichlens_torch.probing.precision import full_precision
from dirichlens_torch.training import NetworkTraining
from dirichlens_torch.vae.grids import image_grids
from dirichlens_torch.vae.training import VaeTraining

Results = Mapping[str, Array]
Network = CnnNetwork | VaeNetwork

_CPU = torch.device("cpu")
_SIDE, _BATCH = 32, 16
# Training amplifies rounding, so weights compare only after a few steps. Loss scaling may skip the first ten.
_FEW_STEPS, _MANY_STEPS = 4, 48
_VAE = VaeStudy(architecture="convolutional", width=4, latent_dims=4, batch_size=_BATCH, epochs=1)
_CNN = CnnStudy(batch_size=_BATCH, epochs=1)


class Comparison(NamedTuple):
    name: str
    tolerance: float
    found: Callable[[], Results]
    expected: Callable[[], Results]


def comparisons(device: torch.device) -> Iterator[Comparison]:
    def with_cpu(name: str, tolerance: float, compute: Callable[..., Results], *given: Any) -> Comparison:
        return Comparison(name, tolerance, partial(compute, *given, device), partial(compute, *given, None))

    cnn, vae = CnnNetwork("8x16", "augmented", 1), VaeNetwork("kl", 1)
    network: Any
    for name, network in {"CNN": cnn, "beta-VAE": vae, "MMD-VAE": VaeNetwork("mmd", 100)}.items():
        yield with_cpu(f"{name} training", 5e-2, _trained, network)
    for name, network in {"CNN": CnnNetwork("8x16", "augmented+dropout", 1), "VAE": vae}.items():
        resumed, unbroken = (partial(_few_steps, network, device, resume=each) for each in (True, False))
        yield Comparison(f"{name} resumed, against an unbroken run", 5e-2, resumed, unbroken)
    for name, network in {"CNN": CnnNetwork("8x16", "true", 1), "VAE": vae}.items():
        yield with_cpu(f"{name} in mixed precision", 5e-1, _fall_in_loss, network)
    yield with_cpu("VAE decoding", 1e-1, _decoded)
    # TF32 would be off by more than this.
    yield with_cpu("Extraction of images", 1e-4, _extracted, False)
    yield with_cpu("Extraction of texts", 1e-4, _extracted, True)
    shared: dict[str, Any] = {"latent_dims": 3, "restarts": 1, "inducing": 8, "batch": 64}
    yield with_cpu("GP latent map", 1e-4, _fitted, LatentRun, LatentOptions(steps=20, **shared))
    # Far enough to break the groups up, and to close some again.
    yield with_cpu("GP unit groups", 1e-4, _fitted, GroupsRun, GroupOptions(steps=80, **shared))


class _NoiseFromCpu(TorchFunctionMode):
    """Each kind of device has random numbers of its own. Within this, all get the same."""

    def __init__(self) -> None:
        self._generator = torch.Generator().manual_seed(0)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch.randn_like:
            return torch.randn(args[0].shape, generator=self._generator).to(args[0])
        if func in (torch.rand, torch.randint):
            return func(*args, generator=self._generator).to(kwargs["device"])
        return func(*args, **kwargs)


def _training(
    network: Network, device: torch.device, steps: int, *, mixed: bool, side: int = _SIDE
) -> NetworkTraining:
    data, changes = models.pictures(steps * _BATCH, side), dict[str, Any](mixed_precision=mixed)
    if steps == _FEW_STEPS:
        # At the usual pace, one ReLU that rounding tips over changes the later steps by several percent.
        changes["learning_rate"] = 1e-4
    if isinstance(network, CnnNetwork):
        return CnnTraining(_CNN.model_copy(update=changes), network, data, device)
    return VaeTraining(_VAE.model_copy(update=changes), network, data, device)


def _trained(network: Network, device: torch.device | None) -> Results:
    """Here and below, no device means the reference: the CPU, in float32 and without a break."""
    with _NoiseFromCpu():
        return _few_steps(network, device or _CPU, resume=device is not None)


def _few_steps(network: Network, device: torch.device, *, resume: bool) -> Results:
    training = _training(network, device, _FEW_STEPS, mixed=False)
    start = _weights(training)
    with full_precision():
        rows = training.advance(0).rows + training.advance(0).rows
        if resume:
            saved, training = training.checkpoint(), _training(network, device, _FEW_STEPS, mixed=False)
            training.restore(saved)
        rest = training.advance()
    return {
        "the weights' change": _weights(training) - start,
        "the losses": np.array([row["loss"] for row in rows + rest.rows]),
        **{f"layer {layer}": values for (_, layer), values in rest.recorded.items()},
    }


def _weights(training: NetworkTraining) -> Array:
    """Without the biases. Before batch norm their gradient is rounding, which Adam follows at full pace."""
    weights = [each.flatten() for each in training.model.parameters() if each.ndim > 1]
    return torch.cat(weights).numpy(force=True)


def _fall_in_loss(network: Network, device: torch.device | None) -> Results:
    with _NoiseFromCpu():
        training = _training(network, device or _CPU, _MANY_STEPS, mixed=device is not None, side=8)
        rows = training.advance().rows
    losses = np.array([row["loss"] for row in rows])
    return {"the fall of the loss": np.array(losses[:4].mean() - losses[-8:].mean())}


def _decoded(device: torch.device | None) -> Results:
    weights = _training(VaeNetwork("kl", 1), _CPU, _FEW_STEPS, mixed=False).checkpoint()
    codes = {"the grid": 100 * np.random.default_rng(0).normal(size=(20, _VAE.latent_dims))}
    grids = image_grids(_VAE, weights, (_SIDE, _SIDE, 3), codes, device or _CPU)
    return {name: np.asarray(grid) - 128.0 for name, grid in grids.items()}


def _extracted(of_texts: bool, device: torch.device | None) -> Results:
    model = (models.TextModel() if of_texts else models.image_model("8x64", 16)).to(device or _CPU)
    batch = models.texts() if of_texts else models.as_inputs(models.pictures(20, 16).train)
    pools: tuple[TokenPool, ...] = ("mean", "last", "tokens")
    return {
        f"{name}, pool={pool}": values
        for pool in pools
        for name, values in extract(model, batch, pool=pool).items()
    }


def _fitted(kind: type[BoundRun[Any, Any]], options: Any, device: torch.device | None) -> Results:
    # More rows than the search takes, so that the others have to be placed.
    views = kind.prepare([models.units(520, 8)], options)
    run = kind(views, options, device=device or _CPU)
    while not run.done:
        run.advance(0)
        if device is not None and run.steps_done == options.steps * 3 // 4:
            run = kind(views, options, run.checkpoint(), device)
    fit = run.result()
    return {"the latents": fit.latent_mean, "their variances": fit.latent_variance, **fit.trace}
