"""A folder that keeps a study's networks, so that a study run without a server can be stopped and resumed."""

import hashlib
import io
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dirichlens.arrays import Array, pack, unpack
from dirichlens.studies.options import CnnStudy, VaeStudy
from dirichlens.studies.plan import CnnNetwork, VaeNetwork
from dirichlens_torch.data.dataset import SplitImages
from dirichlens_torch.training import NetworkTraining, TrainingRow

_FORMAT = 1
_SECONDS_BETWEEN_CHECKPOINTS = 30
# These choose networks or say how to analyse them. They change no network, so its files serve again.
_NOT_TRAINING = {
    *("analysis", "preset", "architectures", "conditions", "copies", "views", "example_copies"),
    *("against", "paper_dims", "betas", "mmd_betas"),
}


@dataclass
class KeptNetwork:
    """One network's checkpoint, training curve and activations."""

    folder: Path
    curve: list[TrainingRow] = field(default_factory=list)

    def train(self, training: NetworkTraining) -> None:
        """Go on from the last checkpoint, if there is one, to the end."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if (self.folder / "training.npz").is_file():
            self.curve, checkpoint = self.load()
            training.restore(checkpoint)
        while not training.done:
            advance = training.advance(_SECONDS_BETWEEN_CHECKPOINTS)
            for (epoch, layer), values in advance.recorded.items():
                buffer = io.BytesIO()
                np.save(buffer, values)
                self._write(f"epoch{epoch}-layer{layer}.npy", buffer.getvalue())
            self.curve += advance.rows
            state = {"checkpoint": np.frombuffer(training.checkpoint(), np.uint8)}
            self._write("training.npz", pack("network", _FORMAT, {"curve": self.curve}, state))

    def load(self) -> tuple[list[TrainingRow], bytes]:
        """The curve and the checkpoint that were last kept."""
        fields, arrays = unpack("network", _FORMAT, (self.folder / "training.npz").read_bytes())
        return fields["curve"], arrays["checkpoint"].tobytes()

    def activations(self, epoch: int, layer: int) -> Array:
        """Test examples x units."""
        values: Array = np.load(self.folder / f"epoch{epoch}-layer{layer}.npy")
        return values

    def _write(self, name: str, content: bytes) -> None:
        partial = self.folder / f"{name}.partial"
        partial.write_bytes(content)
        partial.replace(self.folder / name)


class Workspace:
    """Networks are filed under a digest of their settings and data, so another study's never stand in."""

    def __init__(self, folder: Path, study: CnnStudy | VaeStudy, data: SplitImages) -> None:
        self.folder = folder
        self._digest = hashlib.sha256(study.model_dump_json(exclude=_NOT_TRAINING).encode())
        for part in (data.train.pixels, data.train.labels, data.test.pixels):
            if part is not None:
                self._digest.update(np.ascontiguousarray(part).data)

    def network(self, network: CnnNetwork | VaeNetwork) -> KeptNetwork:
        """Where this network is kept."""
        digest = self._digest.copy()
        digest.update(repr(network).encode())
        return KeptNetwork(self.folder / digest.hexdigest()[:16])
