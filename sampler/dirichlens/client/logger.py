"""Complexity against epoch, from inside a training loop."""

import math
import tempfile
import uuid
import warnings
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dirichlens.client.connection import Connection, Json
from dirichlens.client.experiment import Experiment
from dirichlens.client.packing import Files, pack_upload
from dirichlens.errors import InputError


@dataclass
class _Epoch:
    number: float
    folder: tempfile.TemporaryDirectory[str]
    files: Files
    fields: Json
    metrics: dict[str, float | None]
    key: str = field(default_factory=lambda: uuid.uuid4().hex)


class Logger:
    """Uploads each epoch's layers, and starts their analyses. Get one from `Client.logger`."""

    def __init__(
        self, connection: Connection, experiment: Experiment, place: Json, reading: Json, analysis: Json
    ) -> None:
        self.experiment = experiment
        self._connection, self._reading, self._analysis = connection, reading, analysis
        self._place = place
        self._unsent: deque[_Epoch] = deque()
        self._has_worked = False

    def __call__(
        self,
        epoch: float,
        activations: Any = None,
        labels: Any = None,
        *,
        metrics: Mapping[str, Any] | None = None,
    ) -> None:
        """Log a dict of arrays or tensors, one for each layer, or `metrics` such as the loss, or both.

        Once a call has worked, trouble gives a warning and training goes on. What an outage holds up is kept
        on disk, and sent with the next call.
        """
        if activations is None and not metrics:
            raise InputError("There is nothing to log. Give activations, metrics, or both.")
        numbers = {str(name): _number(name, value) for name, value in (metrics or {}).items()}
        folder, reading = tempfile.TemporaryDirectory(prefix="dirichlens-"), dict(self._reading)
        usual = reading.pop("labels", None)
        files: Files = []
        fields: Json = {}
        if activations is not None:
            labels = usual if labels is None else labels
            files, fields = pack_upload(Path(folder.name), activations, labels, None, reading)
        self._unsent.append(_Epoch(float(epoch), folder, files, fields, numbers))
        try:
            self.flush()
        except (ConnectionError, InputError) as error:
            if not self._has_worked:
                raise
            warnings.warn(f"{error} ({len(self._unsent)} logged epochs are still to be sent.)", stacklevel=2)

    def flush(self) -> None:
        """Send what an outage has held up, or raise why not."""
        while self._unsent:
            epoch = self._unsent[0]
            try:
                self._send(epoch)
            except InputError as error:
                self._unsent.popleft().folder.cleanup()
                raise InputError(f"Epoch {epoch.number:g} was refused: {error}") from error
            self._unsent.popleft().folder.cleanup()
            self._has_worked = True

    def _send(self, epoch: _Epoch) -> None:
        # The keys outlast a call, so an epoch that was half sent is finished, not repeated.
        place = self._place | {"position": epoch.number}
        if epoch.metrics:
            self._connection.post(f"{self.experiment._path}/metrics", place | {"values": epoch.metrics})
        if not epoch.files:
            return
        fields = epoch.fields | place | {"experiment_id": self.experiment.id, "copy": place["copy"] or None}
        uploaded = self._connection.post_files("representations", epoch.files, fields, key=epoch.key)
        for representation in uploaded["representations"]:
            body = self._analysis | {"representation_id": representation["id"]}
            self._connection.post("analyses", body, key=f"{epoch.key}-{representation['id']}")


def _number(name: object, value: Any) -> float | None:
    """None for the NaN or infinity of a run that has diverged, which leaves a gap."""
    try:
        number = float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"The metric {name!r} must be a single number: {error}") from error
    return number if math.isfinite(number) else None
