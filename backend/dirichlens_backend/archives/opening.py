"""Open an archive, and check that it holds what it says and nothing that this server would refuse."""

import hashlib
import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice, repeat
from operator import itemgetter
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from dirichlens.errors import InputError
from dirichlens.origins import Origins
from dirichlens.readers.archives import ZIP_ERRORS, open_zip, unzip
from dirichlens.readers.options import ReadOptions
from dirichlens.readers.source import Budget, InputFile, byte_size
from dirichlens.upgrades import records
from dirichlens_backend.api.studies import StudyRequest
from dirichlens_backend.archives import manifest
from dirichlens_backend.archives.manifest import (
    Heading,
    JobPart,
    Manifest,
    MetricPart,
    RecordPart,
    RepresentationPart,
)
from dirichlens_backend.uploads.parsing import read_limits
from dirichlens_backend.uploads.scratch import check_room
from dirichlens_store import metrics
from dirichlens_store.errors import TooLarge
from dirichlens_store.kinds import kind_named
from dirichlens_store.settings import Settings

# Parsed JSON can take this many times its own size.
_JSON_GROWTH = 32
_LONGEST_METRIC_LINE = 2**20


class Archive:
    """An open archive whose manifest has been checked. Its files are unpacked beside it."""

    def __init__(self, source: InputFile, file: zipfile.ZipFile, settings: Settings) -> None:
        self._source, self._file, self._settings = source, file, settings
        if manifest.MANIFEST not in file.NameToInfo:
            raise InputError(
                f"{source.name} is not an exported experiment: it has no {manifest.MANIFEST}. "
                "Upload a zip of activations as a representation."
            )
        # zipfile unpacks other methods, such as bzip2, without a bound on memory.
        if any(
            each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in file.infolist()
        ):
            raise InputError(f"{source.name} was packed again by an unusual method. Import the original.")
        text, inline = self._split_manifest()
        with self.blaming("its manifest"):
            found = Heading.model_validate_json(text).version
        if found > manifest.VERSION:
            raise InputError(
                f"{source.name} has format {found}, and this server reads formats up to {manifest.VERSION}. "
                "Upgrade Dirichlens to import it."
            )
        with self.blaming("its manifest"):
            self.manifest = Manifest.model_validate_json(text)
        if found < 3 and (spec := self.manifest.experiment.spec):
            self.manifest.experiment.spec = records.study_settings(spec)
        for job in self.manifest.jobs if found < 3 else ():
            try:
                job.options, job.summary = records.job(job.kind, job.options, job.summary)
            except (AttributeError, KeyError, TypeError) as error:
                raise source.damaged(f"the settings of {job.name!r}: {error!r}") from error
        self._inline_values = self._checked_values(inline) if found < 3 else None
        self._check_jobs()

    @classmethod
    @contextmanager
    def open(cls, path: Path, name: str, settings: Settings) -> "Iterator[Archive]":
        limits = read_limits(settings)
        if not zipfile.is_zipfile(path):
            raise InputError(
                f"{name} is not an exported experiment, or it is truncated: it is not a whole zip."
            )
        with open_zip(path, limits, name=name) as file:
            yield cls(InputFile(path, name, name, True, ReadOptions(), Budget(limits)), file, settings)

    @contextmanager
    def blaming(self, part: str) -> Iterator[None]:
        """Report what is wrong with a part as damage to the archive."""
        try:
            yield
        except ValidationError as error:
            first = error.errors()[0]
            raise self._source.damaged(
                f"{part}: {'.'.join(map(str, first['loc']))}: {first['msg']}"
            ) from error

    def file(self, sha256: str) -> Path:
        """Unpack a stored file, and check its hash."""
        member, target = self._member(manifest.file_member(sha256)), self._source.path.with_name(sha256)
        if not target.exists():
            check_room(target.parent, member.file_size, self._settings)
            unzip(self._source, self._file, member, target)
            with target.open("rb") as unpacked:
                if hashlib.file_digest(unpacked, "sha256").hexdigest() != sha256:
                    raise self._source.damaged(f"{member.filename} does not have that hash")
            with target.open("rb") as unpacked:
                is_container = unpacked.read(4) == b"PK\x03\x04"
            if is_container:
                open_zip(target, self._source.budget.limits, name=f"A file in {self._source.name}").close()
        return target

    def records(self, job: JobPart) -> list[RecordPart]:
        with self.blaming(f"the progress of {job.name!r}"):
            lines = self._json(manifest.progress_member(job.id)).splitlines()
            return [RecordPart.model_validate_json(line) for line in lines]

    def metric_values(self) -> Iterator[metrics.Value]:
        if self._inline_values is not None:
            yield from self._inline_values
            return
        for part in self._metric_parts():
            yield from zip(
                repeat(part.name),
                repeat(part.condition),
                repeat(part.copy_number),
                part.positions,
                part.values,
            )

    def check_metrics(self) -> None:
        """Before the database is locked, which it stays for as long as the values take to write."""
        most = self._settings.max_rows
        if next(islice(self.metric_values(), most, None), None):
            raise TooLarge(f"{self._source.name} holds more than {most:,} values of metrics (max_rows).")

    def _split_manifest(self) -> tuple[str, object]:
        """The manifest, and apart from it the values of metrics that formats up to 2 kept there."""
        text = self._json(manifest.MANIFEST)
        try:
            # With a hook in Python, the server's other threads go on while millions of values are parsed.
            whole = json.loads(text, object_hook=lambda fields: fields)
            inline = whole.pop("metrics", []) if isinstance(whole, dict) else []
            return json.dumps(whole), inline
        except (ValueError, RecursionError) as error:
            raise self._source.damaged(f"its manifest: Invalid JSON: {error}") from error

    def _checked_values(self, inline: object) -> list[metrics.Value]:
        as_value = itemgetter(*metrics.COLUMNS)
        with self.blaming("its metrics"):
            return [
                as_value(each) for each in TypeAdapter(Iterable[metrics.MetricValue]).validate_python(inline)
            ]

    def _metric_parts(self) -> Iterator[MetricPart]:
        try:
            with self._file.open(self._member(manifest.METRICS)) as stream, self.blaming("its metrics"):
                while line := stream.readline(_LONGEST_METRIC_LINE):
                    yield MetricPart.model_validate_json(line)
        except ZIP_ERRORS as error:
            raise self._source.damaged(error) from error

    def check_arrays(self, part: RepresentationPart) -> None:
        where, budget = f"{self._source.name}, representation {part.name!r}", self._source.budget
        budget.check_count(where, part.rows, "rows")
        budget.check_count(where, part.columns, "columns")
        examples = part.rows
        if part.origins_key:
            origins = Origins.from_bytes(self.file(part.origins_key).read_bytes())
            if len(origins) != part.rows:
                raise self._source.damaged(f"{part.name!r} has {part.rows} rows, and names {len(origins)}")
            examples = origins.examples.max(initial=-1) + 1
        expected = [
            (part.values_key, part.rows, (2,), "fiub"),
            (part.labels_key, part.rows, (1,), "fiubU"),
            (part.images_key, examples, (3, 4), "u"),
        ]
        for key, length, axes, kinds in expected:
            if key is None:
                continue
            path = self.file(key)
            try:
                array = np.lib.format.open_memmap(path, "r")
            except (ValueError, SyntaxError, TypeError) as error:
                raise self._source.damaged(f"an array of {part.name!r} is unreadable") from error
            fits = array.ndim in axes and array.dtype.kind in kinds and len(array) == length
            if not fits or (kinds == "fiub" and array.shape[1] != part.columns):
                raise self._source.damaged(f"an array of {part.name!r} is {array.dtype} {array.shape}")

    def _check_jobs(self) -> None:
        described, settings = self.manifest, self._settings
        most = settings.max_queued_jobs + settings.max_study_jobs
        if max(len(described.jobs), len(described.representations)) > most:
            raise TooLarge(f"{self._source.name} holds more than {most:,} jobs or representations.")
        known = {each.id for each in described.representations}
        for job in described.jobs:
            names = [artifact.name for artifact in job.artifacts]
            if (
                not known.issuperset(job.inputs)
                or (job.is_analysis and not job.inputs)
                or len(set(names)) < len(names)
            ):
                raise self._source.damaged(f"the inputs or files of {job.name!r} do not add up")
            # A job can be resumed or extended here, so its settings must be ones that a request could give.
            with self.blaming(f"the settings of {job.name!r}"):
                if job.is_analysis:
                    kind_named(job.kind).options.model_validate(job.options)
                else:
                    TypeAdapter(StudyRequest).validate_python(job.options.get("study"))

    def _member(self, name: str) -> zipfile.ZipInfo:
        if name not in self._file.NameToInfo:
            raise self._source.damaged(f"{name} is missing")
        return self._file.getinfo(name)

    def _json(self, name: str) -> bytes:
        member, most = self._member(name), self._settings.parse_memory_bytes // _JSON_GROWTH
        if member.file_size > most:
            raise TooLarge(
                f"{name} in {self._source.name} is over {byte_size(most)}, which would take more memory "
                "to read than this server allows (DIRICHLENS_PARSE_MEMORY_BYTES)."
            )
        try:
            with self._file.open(member) as stream:
                return stream.read(member.file_size)
        except ZIP_ERRORS as error:
            raise self._source.damaged(error) from error
