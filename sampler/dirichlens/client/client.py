"""`Client`: a Dirichlens server from Python."""

import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

from dirichlens.client.analysis import Analysis
from dirichlens.client.connection import Connection, Json
from dirichlens.client.experiment import Experiment
from dirichlens.client.logger import Logger
from dirichlens.client.packing import pack_upload, unpack_layer
from dirichlens.client.unsent import send_left_over
from dirichlens.errors import InputError
from dirichlens.options import whole_number
from dirichlens.readers.options import ReadOptions
from dirichlens.readers.reading import StrPath
from dirichlens.readers.representation import Representation
from dirichlens.recordings import Control
from dirichlens.studies.text_options import TextOptions

DEFAULT_URL = "http://127.0.0.1:8000"

# An id, or a representation as `upload` returns it.
Reference = str | Mapping[str, Any]

_SAMPLING = {"preset", "chains", "sweeps", "warmup", "folds", "search", "stop_when_stable"}


class Client:
    """A server's REST API. `url` and `token` default to DIRICHLENS_URL and DIRICHLENS_TOKEN.

    A request that meets an outage or a full queue is tried again for `patience` seconds, and is never carried
    out twice. A refusal raises `InputError`, and a server that stays out of reach `ConnectionError`.
    """

    def __init__(self, url: str | None = None, *, token: str | None = None, patience: float = 60) -> None:
        url = url or os.environ.get("DIRICHLENS_URL") or DEFAULT_URL
        self._connection = Connection(url, token or os.environ.get("DIRICHLENS_TOKEN"), patience)

    def __repr__(self) -> str:
        return f"<Client of {self._connection.url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def upload(
        self,
        data: Any,
        *,
        labels: Any = None,
        attributes: Any = None,
        labels_file: StrPath | None = None,
        name: str | None = None,
        experiment: Experiment | str | None = None,
        condition: str = "",
        position: float | None = None,
        replicate: int = 0,
        control: Control | bool | None = None,
        **options: Any,
    ) -> list[Json]:
        """Store an array, a tensor, a dict of them, a data frame or files, and return their representations.

        `labels` are one value for each row, or the name of a column or array. The representations join
        `experiment`, or a new one called `name`. `replicate` numbers repeated runs. `control` marks their
        curve as a control: True, or "untrained" or "input" to say of which kind.
        `attributes` are a dictionary of columns or a data frame, or a list of the names of columns.
        `options` are those of `dirichlens.read`.
        """
        joined = experiment.id if isinstance(experiment, Experiment) else experiment
        place: Json = {"name": name, "experiment_id": joined, "condition": condition, "position": position}
        place |= {"copy": replicate or None, "control": "control" if control is True else control or None}
        with tempfile.TemporaryDirectory(prefix="dirichlens-") as folder:
            files, fields = pack_upload(Path(folder), data, labels, attributes, labels_file, options)
            return list(
                self._connection.post_files("representations", files, fields | place)["representations"]
            )

    def download(self, representation: Reference) -> Representation:
        """A stored or recorded layer, with its labels and who its rows are."""
        path = f"representations/{quote(_id_of(representation), safe='')}"
        about, content = self._connection.get(path), self._connection.content
        return unpack_layer(
            about, content(f"{path}/export/values.npy"), content(f"{path}/export/rows.parquet")
        )

    def submit(
        self,
        representation: Reference | Sequence[Reference],
        *,
        kind: str = "mixture",
        name: str | None = None,
        **options: Any,
    ) -> Analysis:
        """Start an analysis of one representation, or of several for a `kind` that compares them.

        For a mixture, `options` are those of `dirichlens.fit`.
        """
        given = [representation] if isinstance(representation, str | Mapping) else representation
        ids = list(map(_id_of, given))
        body = {"kind": kind, "representation_ids": ids, "name": name, **options}
        return self.analysis(self._connection.post("analyses", body)["id"])

    def analyze(self, data: Any, *, kind: str = "mixture", **options: Any) -> Experiment:
        """`upload`, then `submit` each representation, with the options of both.

        A kind that compares representations, such as "shared", takes all of them together.
        """
        uploading, analysing = _split(options, _UPLOAD_KEYWORDS)
        _, most = self._connection.post("analyses/check", {"kind": kind, **analysing})["inputs"]
        found = self.upload(data, **uploading)
        experiment = self.experiment(found[0]["experiment_id"])
        try:
            for inputs in [found] if most > 1 else found:
                self.submit(inputs, kind=kind, **analysing)
        except InputError:
            for each in found:
                self._connection.delete(f"representations/{each['id']}")
            if uploading.get("experiment") is None:
                experiment.delete()
            raise
        return experiment

    def study(
        self, settings: Mapping[str, Any] | Any, *, data: StrPath | None = None, **text: Any
    ) -> Experiment:
        """Start a study, given as the API's JSON or as a study of `dirichlens_torch`.

        `data` is a zip of your own images or, for a pretrained text model, a file of lines or a table.
        `labelled`, `text_column`, `label_column`, `header` and `text_format` say how to read that, as
        keywords or among the settings. The experiment's `data_notices` state what was guessed.
        """
        body = dict(settings) if isinstance(settings, Mapping) else settings.model_dump(mode="json")
        given = {name: body.pop(name) for name in TextOptions.model_fields if name in body}
        reading = TextOptions.checked(**given | text).model_dump(exclude_defaults=True)
        if data is None:
            return self.experiment(self._connection.post("studies", body)["id"])
        dataset = self._connection.post_files("datasets", [_one_file(data)], reading)["id"]
        try:
            return self.experiment(self._connection.post("studies", body | {"dataset_id": dataset})["id"])
        except InputError:
            self._connection.delete(f"datasets/{dataset}")
            raise

    def logger(
        self,
        run: Experiment | str,
        *,
        condition: str = "",
        replicate: int = 0,
        kind: str = "mixture",
        **options: Any,
    ) -> Logger:
        """A function `log(epoch, activations)` that draws one curve against epoch for each layer.

        `run` names a new experiment, or is an earlier one to add to. `options` are `labels`, those of
        `dirichlens.read` and those of the analysis. Runs of one condition that differ in `replicate`, such as
        their training seed, become one curve with a band. Mixtures have the preset "quick", unless `options`
        name another (None is a full run), or say how to sample.
        It first sends what earlier loggers could not.
        """
        reading, analysing = _split(options)
        if kind in ("mixture", "classes") and not _SAMPLING & analysing.keys():
            analysing["preset"] = "quick"
        self._connection.post("analyses/check", {"kind": kind, **analysing})
        ReadOptions.checked(**reading | {"labels": None})
        replicate = whole_number("replicate", replicate)
        try:
            self.flush()
        except ConnectionError as error:
            warnings.warn(f"Epochs that were logged earlier are still to be sent. {error}", stacklevel=2)
        experiment = run if isinstance(run, Experiment) else self.create_experiment(run, axis="epoch")
        place = {"condition": condition, "copy": replicate}
        return Logger(self._connection, experiment, place, reading, {"kind": kind, **analysing})

    def flush(self) -> int:
        """Send the epochs that loggers have kept for this server's experiments, and return how many."""
        return send_left_over(self._connection)

    def create_experiment(
        self,
        name: str,
        *,
        axis: Literal["layer", "beta", "epoch", "depth"] = "layer",
        notes: str = "",
        tags: Sequence[str] = (),
    ) -> Experiment:
        """An empty experiment to upload into. `axis` says what the positions mean."""
        body = {"name": name, "axis": axis, "notes": notes, "tags": tags}
        return self.experiment(self._connection.post("experiments", body)["id"])

    def import_archive(self, path: StrPath) -> Experiment:
        """Add the experiment that a server exported as archive.zip."""
        return self.experiment(self._connection.post_files("experiments/import", [_one_file(path)], {})["id"])

    def experiments(
        self, search: str = "", *, tag: str | None = None, limit: int | None = None
    ) -> list[Json]:
        """The experiments, newest first, that have every word of `search` in their name, notes or tags."""
        return list(islice(self._connection.pages("experiments", q=search, tag=tag), limit))

    def experiment(self, id: str) -> Experiment:
        return Experiment(self._connection, id)

    def analysis(self, id: str) -> Analysis:
        return Analysis(self._connection, id)


_UPLOAD_KEYWORDS = ("labels_file", "name", "experiment", "condition", "position", "replicate", "control")


def _id_of(representation: Reference) -> str:
    return representation if isinstance(representation, str) else str(representation["id"])


def _split(options: Json, more: Sequence[str] = ()) -> tuple[Json, Json]:
    """The options for uploading, and those for the analysis."""
    uploading = {name: value for name, value in options.items() if name in (*ReadOptions.model_fields, *more)}
    return uploading, {name: value for name, value in options.items() if name not in uploading}


def _one_file(path: StrPath) -> tuple[str, str, Path]:
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {str(path)!r}.")
    return "file", file.name, file
