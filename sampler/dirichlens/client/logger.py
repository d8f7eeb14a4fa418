"""Complexity against epoch, from inside a training loop."""

import tempfile
import uuid
import warnings
from collections import deque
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
    key: str = field(default_factory=lambda: uuid.uuid4().hex)


class Logger:
    """Uploads each epoch's layers, and starts their analyses. Get one from `Client.logger`."""

    def __init__(
        self, connection: Connection, experiment: Experiment, condition: str, reading: Json, analysis: Json
    ) -> None:
        self.experiment = experiment
        self._connection, self._reading, self._analysis = connection, reading, analysis
        self._place = {"experiment_id": experiment.id, "condition": condition}
        self._unsent: deque[_Epoch] = deque()
        self._has_worked = False

    def __call__(self, epoch: float, activations: Any, labels: Any = None) -> None:
        """Log a dict of arrays or tensors, one for each layer.

        Once a call has worked, trouble gives a warning and training goes on. What an outage holds up is kept
        on disk, and sent with the next call.
        """
        folder = tempfile.TemporaryDirectory(prefix="dirichlens-")
        reading = dict(self._reading)
        usual = reading.pop("labels", None)
        files, fields = pack_upload(
            Path(folder.name), activations, usual if labels is None else labels, None, reading
        )
        self._unsent.append(_Epoch(float(epoch), folder, files, fields))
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
        fields = epoch.fields | self._place | {"position": epoch.number}
        uploaded = self._connection.post_files("representations", epoch.files, fields, key=epoch.key)
        for representation in uploaded["representations"]:
            body = self._analysis | {"representation_id": representation["id"]}
            self._connection.post("analyses", body, key=f"{epoch.key}-{representation['id']}")
