"""`read`: from files, folders and archives to representations."""

import os
import posixpath
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import ZipFile, ZipInfo

from natsort import natsorted, ns

from dirichlens.errors import InputError
from dirichlens.readers import formats
from dirichlens.readers.archives import gunzip, open_zip, unzip
from dirichlens.readers.assembly import assemble
from dirichlens.readers.labels import Candidate
from dirichlens.readers.numpy_files import check_zipped_npy
from dirichlens.readers.options import NO_LABELS, ReadLimits, ReadOptions
from dirichlens.readers.representation import Representation
from dirichlens.readers.shards import join_shards
from dirichlens.readers.source import Budget, Entry, InputFile, left_out, listing

StrPath = str | os.PathLike[str]

_LABELS = re.compile(r"(^|[\W_])(meta(data)?|labels?|targets?|y)($|[\W_])", re.IGNORECASE)
_CLUTTER = re.compile(r"(^|/)(\.[^./]|__MACOSX/|_SUCCESS$)")
_NOT_DATA = "not a format of data"
_PROSE = re.compile(r"(^|/)(readme|licen[cs]e)[^/]*$", re.IGNORECASE)


def read(
    path: StrPath | Iterable[StrPath],
    *,
    labels_file: StrPath | None = None,
    limits: ReadLimits | None = None,
    **options: Any,
) -> list[Representation]:
    """Read one representation for each array in a file, a folder or several files.

    A file's arrays keep their order, and files are taken in natural order (layer2 before layer10). Every
    guess is stated in the result's `notices` and has an option that overrides it: `labels`, `layers`,
    `ignore`, `view`, `swap`, `pool`, `max_token_rows`, `skip_first_token`, `lists`, `drop_bad_rows`,
    `header`, `index`, `delimiter`, `decimal`, `skip_lines` and `encoding`. Raises `InputError`, naming the
    cause, for a file that cannot be used.
    """
    settings = ReadOptions.checked(**options)
    others: list[Path] = []
    files = find_files(path, others)
    labels = next(iter(find_files(labels_file).items())) if labels_file is not None else None
    notices = [left_out([file.name for file in others], _NOT_DATA)] if others else []
    return read_files(files, labels, settings, limits or ReadLimits(), notices)


def find_files(path: StrPath | Iterable[StrPath], others: list[Path] | None = None) -> dict[str, Path]:
    """The files that `path` stands for, by the shortest names that tell them apart.

    A folder's files that hold no data go into `others`.
    """
    others = [] if others is None else others
    paths = [Path(one).expanduser() for one in ([path] if isinstance(path, str | os.PathLike) else path)]
    files: list[Path] = []
    for one in paths:
        if one.is_dir():
            inside = {file.relative_to(one).as_posix(): file for file in one.rglob("*") if file.is_file()}
            files += [file for name, file in inside.items() if _is_data(name)]
            others += [
                file for name, file in inside.items() if not _is_data(name) and not _CLUTTER.search(name)
            ]
        elif one.is_file():
            files.append(one)
        else:
            raise InputError(f"There is no file {str(one)!r}.")
    if not files:
        if sheets := [file.name for file in others if file.suffix.lower() in formats.SPREADSHEETS]:
            raise InputError(f"{sheets[0]} {formats.SPREADSHEET}")
        raise InputError(
            f"Found no file to read in {listing([str(one) for one in paths]) or 'an empty list'}."
        )
    if len(files) == 1 and files[0].suffix == ".tsv":
        metadata = files[0].with_name(re.sub("vectors|tensors", "metadata", files[0].name))
        files += [metadata] if metadata.is_file() else []
    return dict(zip(_shorten([file.absolute().as_posix() for file in files]), files, strict=True))


def read_files(
    files: Mapping[str, Path],
    labels_file: tuple[str, Path] | None,
    options: ReadOptions,
    limits: ReadLimits,
    notices: Sequence[str] = (),
) -> list[Representation]:
    """Read files under the names that their user knows, which give their formats."""
    budget, what = Budget(limits), listing(list(files))
    with tempfile.TemporaryDirectory(prefix="dirichlens-") as scratch:
        contents = _Contents(Path(scratch), notices=list(notices))
        try:
            for source in _sources(files, options, budget):
                contents.add(source)
            if labels_file:
                if found_beside := [found.where for found in contents.labels]:
                    contents.notices.append(left_out(found_beside, "labels_file has the labels"))
                contents.labels.clear()
                name, path = labels_file
                contents.add(
                    InputFile(path, name, formats.stem_of(name), True, options, budget), as_labels=True
                )
        except PermissionError as error:
            raise InputError(f"No permission to read {error.filename}.") from error
    found = [entry.name for entry in contents.entries] + budget.passed_over
    if unknown := [name for name in options.layers if name not in found]:
        # Among several files an array's name starts with its file's. A bare name means it in each of them.
        meant = {name: [each for each in found if each.partition("/")[2] == name] for name in unknown}
        if unknown := [name for name in unknown if not meant[name]]:
            raise InputError(f"There is no array {listing(unknown)} in {what}, only {listing(found, 20)}.")
        layers = tuple(each for name in options.layers for each in meant.get(name, [name]))
        return read_files(files, labels_file, options.model_copy(update={"layers": layers}), limits, notices)
    if not contents.entries:
        raise InputError(" ".join([f"There is no array of numbers in {what}.", *contents.notices]))
    whole = options.layers or options.lists == "layers"
    return assemble(
        contents.entries if whole else join_shards(contents.entries),
        contents.labels,
        options,
        contents.notices,
        labels_given=bool(labels_file),
    )


@dataclass
class _Contents:
    scratch: Path
    entries: list[Entry] = field(default_factory=list)
    labels: list[Candidate] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def add(self, source: InputFile, *, as_labels: bool = False, zipped: bool = False) -> None:
        found, source = formats.identify(source.path, source.name), replace(source, notices=self.notices)
        base = PurePosixPath(source.stem).name
        named_as_labels = (
            not source.alone and source.stem not in source.options.layers and _LABELS.search(base)
        )
        if found is formats.GZIP:
            inner = replace(source, path=self._new_file(), name=source.name[: -len(".gz")])
            gunzip(source, inner.path)
            self.add(inner, as_labels=as_labels, zipped=zipped)
        elif found is formats.ZIP:
            if zipped or as_labels:
                raise InputError(
                    f"{source.name}: a zip {'of labels' if as_labels else 'in a zip'} is not read."
                )
            self._add_zip(source)
        elif as_labels or (found is formats.TEXT and named_as_labels):
            if source.options.labels != NO_LABELS:
                from dirichlens.readers.label_files import read_labels  # which loads Arrow

                self.labels += read_labels(source, found)
        else:
            self.entries += found.read(source)

    def _add_zip(self, source: InputFile) -> None:
        with open_zip(source.path, source.budget.limits, name=source.name) as archive:
            members = self._members(source, archive)
            # An array that is over a limit is refused from its header, before anything is unpacked.
            trial = replace(source.budget, passed_over=[])
            for inner, member in members:
                if formats.suffix_of(inner.name) in formats.NPY.suffixes:
                    check_zipped_npy(replace(inner, budget=trial), archive, member)
            for inner, member in members:
                unzip(source, archive, member, inner.path)
                self.add(inner, zipped=True)
                inner.path.unlink()

    def _members(self, source: InputFile, archive: ZipFile) -> list[tuple[InputFile, ZipInfo]]:
        """The members that hold data, in natural order, each with the file that it is to be unpacked to."""
        # Windows' own tools have written backslashes.
        every = {each.filename.replace("\\", "/"): each for each in archive.infolist() if not each.is_dir()}
        wanted = {name: member for name, member in every.items() if _is_data(name)}
        source.budget.check_count(source.name, len(wanted), "arrays")
        if others := [name for name in every if name not in wanted and not _CLUTTER.search(name)]:
            self.notices.append(f"Left out {listing(others)} of {source.name}: {_NOT_DATA}.")
        wanted = dict(zip(_shorten(list(wanted)), wanted.values(), strict=True))
        members = []
        for inner in _sources({name: self._new_file() for name in wanted}, source.options, source.budget):
            stem = inner.stem if source.alone else f"{source.stem}/{inner.stem}"
            within = replace(
                inner, name=f"{source.name}/{inner.name}", stem=stem, alone=source.alone and inner.alone
            )
            members.append((within, wanted[inner.name]))
        return members

    def _new_file(self) -> Path:
        with tempfile.NamedTemporaryFile(dir=self.scratch, delete=False) as file:
            return Path(file.name)


def _sources(files: Mapping[str, Path], options: ReadOptions, budget: Budget) -> Iterator[InputFile]:
    stems = {name: formats.stem_of(name) for name in files}
    uses = Counter(stems.values())
    # By stem, so that "layer1.npy" comes before "layer1.0.npy".
    for name in natsorted(files, key=lambda name: (stems[name], name), alg=ns.IGNORECASE):
        stem = stems[name] if uses[stems[name]] == 1 else name
        yield InputFile(files[name], name, stem, len(files) == 1, options, budget)


def _shorten(names: Sequence[str]) -> list[str]:
    """The names without the folders that they all lie in."""
    paths = [PurePosixPath("/", name.lstrip("/")) for name in names]
    root = posixpath.commonpath([str(path.parent) for path in paths] or ["/"])
    return [str(path.relative_to(root)) for path in paths]


def _is_data(name: str) -> bool:
    return (
        formats.suffix_of(name) in formats.SUFFIXES and not _CLUTTER.search(name) and not _PROSE.search(name)
    )
