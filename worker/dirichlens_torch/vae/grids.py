"""What a VAE's decoder makes of draws from the prior and from the mixture fitted to its codes."""

import io

import numpy as np
import torch
from PIL import Image

from dirichlens import Fit
from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.steps import FIT, Step, Task, Work
from dirichlens.studies.options import VaeStudy
from dirichlens.studies.plan import GRIDS
from dirichlens_torch.data.pictures import as_image
from dirichlens_torch.device import default_device
from dirichlens_torch.training import load_weights
from dirichlens_torch.vae.network import VaeModel

WEIGHTS = "weights"
"""The file that decoding has its VAE from."""
_COLUMNS = 10
_ROWS = 6
_GAP = 2


def grid_codes(fit: Fit, seed: int) -> dict[str, Array]:
    """Latent codes for each grid, `_COLUMNS` to a row. Each component has a row, the largest first."""
    predictive, restore = fit.predictive, fit.prepared.projection.restore
    count = _ROWS * _COLUMNS
    by_size = np.argsort(-predictive.sizes, kind="stable").tolist()
    by_component = [predictive.sample(_COLUMNS, seed=seed + index, component=index) for index in by_size]
    from_predictive = restore(predictive.sample(count, seed=seed))
    return {
        "prior": np.random.default_rng(seed).standard_normal(from_predictive.shape),
        "predictive": from_predictive,
        "components": restore(np.concatenate(by_component)),
        "marginals": restore(predictive.sample_marginals(count, seed=seed)),
    }


def image_grids(
    study: VaeStudy,
    checkpoint: bytes,
    image_shape: tuple[int, ...],
    all_codes: dict[str, Array],
    device: torch.device,
) -> dict[str, Image.Image]:
    """Decode `grid_codes` with the network in a training checkpoint."""
    side, _, channels = image_shape
    with torch.random.fork_rng(devices=[]):
        model = VaeModel(study, side=side, channels=channels)
    load_weights(model, checkpoint)
    model.to(device).eval()
    grids = {}
    for name, codes in all_codes.items():
        with torch.no_grad():
            batches = torch.tensor(codes, dtype=torch.float32, device=device).split(study.batch_size)
            decoded = torch.cat([model.decode(batch) for batch in batches])
        grids[name] = _tile((decoded * 255).round().byte().permute(0, 2, 3, 1).numpy(force=True))
    return grids


class DecodingWork(Work):
    """One step, whose files are the grids as PNG."""

    def __init__(self, task: Task) -> None:
        self._task = task

    def advance(self, seconds: float, threads: int) -> Step:
        task, files = self._task, {}
        if not task.earlier:
            raise InputError("The analysis of the codes did not finish. Resume it, and then this job.")
        torch.set_num_threads(threads)
        study, fit = VaeStudy.checked(**task.options["study"]), Fit.from_bytes(task.earlier[0].files[FIT])
        shape, device = task.options["image_shape"], task.site.device or default_device()
        codes = grid_codes(fit, study.seed)
        for name, grid in image_grids(study, task.files[WEIGHTS], shape, codes, device).items():
            grid.save(png := io.BytesIO(), "PNG")
            files[GRIDS + name] = png.getvalue()
        return Step(done=True, completed=1, stage="decoding", files=files)

    def checkpoint(self) -> bytes:
        return b""


def _tile(pictures: Array) -> Image.Image:
    framed = np.pad(pictures, ((0, 0), (0, _GAP), (0, _GAP), (0, 0)), constant_values=128)
    _, side, _, channels = framed.shape
    rows = framed.reshape(-1, _COLUMNS, side, side, channels).swapaxes(1, 2)
    return as_image(rows.reshape(-1, _COLUMNS * side, channels)[:-_GAP, :-_GAP])
