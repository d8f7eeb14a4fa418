"""Logged epochs, which stay on disk until a server has them, whatever becomes of the training process.

Each has a folder with its files and `epoch.json`, which is written last and removed first. Several processes
may send the same epoch at once: its `key` makes the server carry out each request only once.
"""

import os
import shutil
import tempfile
import time
import uuid
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import BaseModel, Field, ValidationError

from dirichlens.client.connection import Connection, Denied, Json, Missing, encode
from dirichlens.client.packing import Files
from dirichlens.errors import InputError

_RECORD = "epoch.json"
_PACKING_SECONDS = 24 * 3600


class Epoch(BaseModel):
    """What is still to be sent of one call of a logger."""

    version: Literal[1] = 1
    key: str = Field(default_factory=lambda: uuid.uuid4().hex)
    experiment_id: str
    place: Json
    metrics: dict[str, float | None]
    analysis: Json
    fields: Json = Field(default_factory=dict)
    files: list[tuple[str, str]] = Field(default_factory=list)
    """Each one's field in the form, and its name. On disk they are numbered in this order."""
    uploaded: list[str] = Field(default_factory=list)
    """The representations whose analyses have yet to be started."""


def unsent_folder() -> Path:
    named = os.environ.get("DIRICHLENS_UNSENT_DIR")
    return (
        Path(named).expanduser().absolute()
        if named
        else platformdirs.user_state_path("dirichlens") / "unsent"
    )


def keep(epoch: Epoch, pack: Callable[[Path], tuple[Files, Json]]) -> Path:
    """Write the epoch, with the files that `pack` makes in the folder that it is given, and return that."""
    try:
        unsent_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        return _keep_under(unsent_folder(), epoch, pack)
    except OSError as error:
        # A home folder that is read-only or over its quota must not stop the training.
        folder = _keep_under(Path(tempfile.gettempdir()), epoch, pack)
        warnings.warn(
            f"Logged epochs cannot be kept in {unsent_folder()} ({error.strerror}), so only this process "
            "can send them. Set DIRICHLENS_UNSENT_DIR to another folder.",
            stacklevel=3,
        )
        return folder


def _keep_under(root: Path, epoch: Epoch, pack: Callable[[Path], tuple[Files, Json]]) -> Path:
    folder = Path(tempfile.mkdtemp(prefix=f"epoch-{time.time_ns()}-", dir=root))
    try:
        files, epoch.fields = pack(folder)
        for number, (*_, path) in enumerate(files):
            # The training may write the next epoch over a file of its own.
            (shutil.move if path.parent == folder else shutil.copyfile)(path, folder / str(number))
        epoch.files = [(field, name) for field, name, _ in files]
        _record(folder, epoch)
    except BaseException:
        _forget(folder)
        raise
    return folder


def send(connection: Connection, folder: Path) -> None:
    """Send an epoch and forget it. If this fails, it stays, unless the server refused the epoch itself."""
    try:
        epoch = Epoch.model_validate_json((folder / _RECORD).read_bytes())
        try:
            _send(connection, folder, epoch)
        except InputError as error:
            # Another token, or the server that has its experiment, would still take it.
            if isinstance(error, Denied) or (isinstance(error, Missing) and not _has(connection, epoch)):
                raise
            _forget(folder)
            raise InputError(f"Epoch {epoch.place['position']:g} was refused: {error}") from error
    except FileNotFoundError:
        if is_kept(folder):
            _forget(folder)
            raise InputError(f"A file of the logged epoch in {folder} has been deleted.") from None
    _forget(folder)


def send_left_over(connection: Connection) -> int:
    """Send, oldest first, every kept epoch whose experiment is on this server, and return how many went."""
    sent, here = 0, dict[str, bool]()
    for folder in sorted(unsent_folder().glob("epoch-*")):
        try:
            epoch = Epoch.model_validate_json((folder / _RECORD).read_bytes())
        except FileNotFoundError:
            # It is being written or removed, or its process was killed meanwhile.
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - _PACKING_SECONDS:
                    _forget(folder)
            continue
        except (OSError, ValidationError):
            warnings.warn(f"This version cannot read the logged epoch in {folder}.", stacklevel=3)
            continue
        if epoch.experiment_id not in here:
            here[epoch.experiment_id] = _has(connection, epoch)
        if here[epoch.experiment_id]:
            try:
                send(connection, folder)
                sent += 1
            except InputError as error:
                if is_kept(folder):
                    raise
                warnings.warn(str(error), stacklevel=3)
    return sent


def is_kept(folder: Path) -> bool:
    return (folder / _RECORD).exists()


def _send(connection: Connection, folder: Path, epoch: Epoch) -> None:
    # The server forgets keys after a day, so each step that has succeeded is also struck from the record.
    if epoch.metrics:
        connection.post(f"experiments/{epoch.experiment_id}/metrics", epoch.place | {"values": epoch.metrics})
        epoch.metrics = {}
        _record(folder, epoch)
    if epoch.files:
        files = [(field, name, folder / str(number)) for number, (field, name) in enumerate(epoch.files)]
        place = epoch.place | {"experiment_id": epoch.experiment_id, "copy": epoch.place["copy"] or None}
        stored = connection.post_files("representations", files, epoch.fields | place, key=epoch.key)
        epoch.files, epoch.uploaded = [], [each["id"] for each in stored["representations"]]
    while epoch.uploaded:
        _record(folder, epoch)
        id = epoch.uploaded.pop(0)
        connection.post("analyses", epoch.analysis | {"representation_id": id}, key=f"{epoch.key}-{id}")


def _has(connection: Connection, epoch: Epoch) -> bool:
    try:
        return bool(connection.get(f"experiments/{epoch.experiment_id}"))
    except Missing:
        return False


def _record(folder: Path, epoch: Epoch) -> None:
    partial = folder / f"{uuid.uuid4().hex}.partial"
    partial.write_bytes(encode(dict(epoch)))
    partial.replace(folder / _RECORD)


def _forget(folder: Path) -> None:
    (folder / _RECORD).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
