"""The arrays and labels in some files, whether those are zipped, gzipped or one for each example."""

import posixpath
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path, PurePosixPath
from zipfile import ZipFile, ZipInfo

import numpy as np
from natsort import natsorted, ns

from dirichlens.errors import InputError
from dirichlens.readers import formats
from dirichlens.readers.archives import gunzip, open_zip, unzip
from dirichlens.readers.columns import numbered_series
from dirichlens.readers.examples import are_examples, gather, places_of
from dirichlens.readers.labels import Candidate
from dirichlens.readers.names import sounds_like_ids
from dirichlens.readers.numpy_files import check_zipped_npy
from dirichlens.readers.options import NONE, ReadLimits, ReadOptions
from dirichlens.readers.source import Budget, Entry, InputFile, left_out, listing

NOT_DATA = "not a format of data"

_LABELS = re.compile(r"(^|[\W_])(meta(data)?|labels?|targets?|y)($|[\W_])", re.IGNORECASE)
# What macOS, Spark and Hugging Face Datasets put beside the data.
_CLUTTER = re.compile(
    r"(^|/)(\.[^./]|__MACOSX/|(_SUCCESS|(state|dataset_info|dataset_dict)\.json|cache-\w+\.arrow)$)"
)
_PROSE = re.compile(r"(^|/)(readme|licen[cs]e)[^/]*$", re.IGNORECASE)
_LARGEST_EXAMPLE = 2**24

# Has a file on disk for as long as it is needed.
_Fetch = Callable[[InputFile], AbstractContextManager[object]]


@dataclass
class Contents:
    scratch: Path
    budget: Budget
    notices: list[str]
    entries: list[Entry] = field(default_factory=list)
    labels: list[Candidate] = field(default_factory=list)

    def add_all(self, sources: Sequence[InputFile], fetch: _Fetch = nullcontext, archive: str = "") -> None:
        sources = [replace(source, notices=self.notices) for source in sources]
        layers = self._examples(sources, fetch)
        taken = {source.name for files in layers.values() for source in files.values()}
        others = [source for source in sources if source.name not in taken]
        if archive:
            self.budget.check_count(archive, len({each.counted_as(each.name) for each in others}), "arrays")
        for layer, files in layers.items():
            first = next(iter(files.values()))
            loaded = ((example, self._arrays_of(source, fetch)) for example, source in files.items())
            self.entries += gather(replace(first, stem="examples"), layer, loaded)
        for source in others:
            with fetch(source):
                self.add(source, zipped=bool(archive))

    def add(self, source: InputFile, *, as_labels: bool = False, zipped: bool = False) -> None:
        with self._unpacked(source) as (source, found):
            if found is formats.ZIP:
                if zipped or as_labels:
                    raise InputError(
                        f"{source.name}: a zip {'of labels' if as_labels else 'in a zip'} is not read."
                    )
                self._add_zip(source)
            elif as_labels or _holds_labels(source, found):
                if as_labels or source.options.labels != NONE or set(source.options.attributes) - {NONE}:
                    from dirichlens.readers.label_files import read_labels  # which loads Arrow

                    self.labels += read_labels(source, found)
            elif found is formats.TEXT and _named_as_ids(source):
                self.entries.append(_ids_in(source))
            else:
                self.entries += found.read(source)

    def _examples(self, sources: Sequence[InputFile], fetch: _Fetch) -> dict[str, dict[str, InputFile]]:
        """By layer and by name, the files that are one example each, if the first two show that they are."""
        files = [each for each in sources if not _named_as_labels(each) and not _named_as_ids(each)]
        usual = Counter(formats.suffix_of(each.name) for each in files).most_common(1)
        files = [each for each in files if formats.suffix_of(each.name) == usual[0][0] != ".zip"]
        if len(files) < 2 or files[0].options.lists in ("layers", "batches"):
            return {}
        options, layers = files[0].options, defaultdict[str, dict[str, InputFile]](dict)
        for place, source in zip(places_of([each.stem for each in files]), files, strict=True):
            layers[place.layer][place.example] = source
        first = next(iter(layers.values()))
        if len(first) < 2 or sum(map(len, layers.values())) < len(files):
            return {}
        largest = None if options.lists == "examples" else _LARGEST_EXAMPLE
        shapes = []
        for source in list(first.values())[:2]:
            try:
                arrays = self._arrays_of(replace(source, budget=self.budget.on_trial()), fetch, largest)
            except InputError:
                return {}  # It will be refused when it is read as any other file.
            shapes.append(
                {
                    key: x.values.shape
                    for key, x in arrays.items()
                    if x.values.dtype.kind == "f" and x.values.ndim
                }
            )
            if not are_examples(first, shapes[-1], options):
                return {}
        return layers if shapes[0].keys() == shapes[1].keys() else {}

    def _arrays_of(self, source: InputFile, fetch: _Fetch, largest: int | None = None) -> dict[str, Entry]:
        """All that one example's file holds, by key. Only what is kept of it counts against the limits."""
        limits = self.budget.limits
        if largest:
            limits = limits.model_copy(update={"max_unpacked_bytes": min(largest, limits.max_unpacked_bytes)})
            source = replace(source, budget=Budget(limits))
        with fetch(source), self._unpacked(source) as (source, found):
            source.budget.check_bytes(source.name, source.path.stat().st_size)
            options = source.options.model_copy(update={"layers": (), "lists": "layers"})
            own = replace(source, options=options, budget=Budget(limits), alone=False, notices=[])
            entries = [] if found is formats.ZIP else found.read(own)
        arrays = {entry.name.removeprefix(source.stem).lstrip("/"): entry for entry in entries}
        # The other cells of a table's only row are the example's single values.
        for entry in (entry for entry in entries if entry.values.shape[:1] == (1,)):
            arrays |= {
                name: Entry(name, entry.where, x)
                for name, x in entry.side_columns.items()
                if name != entry.index
            }
        return arrays

    @contextmanager
    def _unpacked(self, source: InputFile) -> Iterator[tuple[InputFile, formats.Format]]:
        found = formats.identify(source.path, source.name)
        if found is not formats.GZIP:
            yield source, found
            return
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            inner = replace(source, path=Path(folder, "unpacked"), name=source.name[: -len(".gz")])
            gunzip(source, inner.path)
            with self._unpacked(inner) as unpacked:
                yield unpacked

    def _add_zip(self, source: InputFile) -> None:
        with (
            open_zip(source.path, source.budget.limits, name=source.name) as archive,
            tempfile.TemporaryDirectory(dir=self.scratch) as folder,
        ):
            members = self._members(source, archive, Path(folder, "member"))
            # An array that is over a limit is refused from its header, before anything is unpacked.
            trial = source.budget.on_trial()
            for inner, member in members.values() if source.options.lists != "examples" else ():
                if formats.suffix_of(inner.name) in formats.NPY.suffixes:
                    check_zipped_npy(replace(inner, budget=trial), archive, member)
                    trial.arrays.clear()

            def fetch(inner: InputFile) -> AbstractContextManager[object]:
                inner.path.unlink(missing_ok=True)
                unzip(inner, archive, members[inner.name][1], inner.path)
                return nullcontext()

            self.add_all([inner for inner, _ in members.values()], fetch, source.name)

    def _members(
        self, source: InputFile, archive: ZipFile, target: Path
    ) -> dict[str, tuple[InputFile, ZipInfo]]:
        """The members that hold data, in natural order. Each in turn is to be unpacked to `target`."""
        # Windows' own tools have written backslashes.
        every = {each.filename.replace("\\", "/"): each for each in archive.infolist() if not each.is_dir()}
        wanted = {name: every[name] for name in data_among(every)}
        source.budget.check_count(source.name, len(wanted), "rows")
        if others := [name for name in every if name not in wanted and not is_clutter(name)]:
            self.notices.append(f"Left out {listing(others)} of {source.name}: {NOT_DATA}.")
        wanted = dict(zip(shorten(list(wanted)), wanted.values(), strict=True))
        members = {}
        for inner in _sources(dict.fromkeys(wanted, target), source.options, source.budget):
            stem = inner.stem if source.alone else f"{source.stem}/{inner.stem}"
            within = replace(
                inner, name=f"{source.name}/{inner.name}", stem=stem, alone=source.alone and inner.alone
            )
            members[within.name] = within, wanted[inner.name]
        return members


def contents_of(
    files: Mapping[str, Path],
    labels_file: tuple[str, Path] | None,
    options: ReadOptions,
    limits: ReadLimits,
    notices: Sequence[str],
) -> Contents:
    files = {name: path for name, path in files.items() if not is_clutter(name)} or files
    with tempfile.TemporaryDirectory(prefix="dirichlens-") as scratch:
        contents = Contents(Path(scratch), Budget(limits), list(notices))
        try:
            contents.add_all(list(_sources(files, options, contents.budget)))
            if labels_file:
                if found_beside := [found.where for found in contents.labels]:
                    contents.notices.append(left_out(found_beside, "labels_file has the labels"))
                contents.labels.clear()
                name, path = labels_file
                source = InputFile(
                    path, name, formats.stem_of(name), True, options, contents.budget, contents.notices
                )
                contents.add(source, as_labels=True)
        except PermissionError as error:
            raise InputError(f"No permission to read {error.filename}.") from error
    return contents


def _named_as_labels(source: InputFile) -> bool:
    named = _LABELS.search(PurePosixPath(source.stem).name)
    return bool(named) and not source.alone and source.stem not in source.options.layers


def _named_as_ids(source: InputFile) -> bool:
    """As ids.txt or image_paths.txt, with a line for each row of the arrays beside it."""
    plural = sounds_like_ids(source.stem) and source.stem.endswith("s") and source.name.endswith(".txt")
    return plural and not source.alone and source.stem not in source.options.layers


def _ids_in(source: InputFile) -> Entry:
    ids = [line.strip() for line in islice(source.lines(), source.budget.limits.max_rows + 1) if line.strip()]
    source.budget.check_count(source.name, len(ids), "rows")
    return source.entry(None, np.array(ids, "T"))


def _holds_labels(source: InputFile, found: formats.Format) -> bool:
    """Whether a file among others is a table of labels. A bare array is told from layers as any array is."""
    if not _named_as_labels(source) or found in (formats.TEXT, formats.WORD_VECTORS, formats.NPY):
        return found is formats.TEXT and _named_as_labels(source)
    # The name may be a model's, such as meta-llama.
    options = ReadOptions(encoding=source.options.encoding)
    entries = found.read(
        replace(source, options=options, budget=source.budget.on_trial(), notices=[], of_labels=True)
    )
    for entry in entries:
        values = entry.values
        if (values.size and values.ndim > 1 and values.dtype.kind == "f") or numbered_series(
            list(entry.side_columns)
        ):
            return False
    return any(entry.side_columns or sounds_like_ids(entry.name) for entry in entries)


def _sources(files: Mapping[str, Path], options: ReadOptions, budget: Budget) -> Iterator[InputFile]:
    stems = {name: formats.stem_of(name) for name in files}
    uses = Counter(stems.values())
    # By stem, so that "layer1.npy" comes before "layer1.0.npy".
    for name in natsorted(files, key=lambda name: (stems[name], name), alg=ns.IGNORECASE):
        stem = stems[name] if uses[stems[name]] == 1 else name
        yield InputFile(files[name], name, stem, len(files) == 1, options, budget)


def shorten(names: Sequence[str]) -> list[str]:
    """The names without the folders that they all lie in."""
    paths = [PurePosixPath("/", name.lstrip("/")) for name in names]
    root = posixpath.commonpath([str(path.parent) for path in paths] or ["/"])
    return [str(path.relative_to(root)) for path in paths]


def is_clutter(name: str) -> bool:
    return bool(_CLUTTER.search(name))


def data_among(names: Iterable[str]) -> list[str]:
    """Of the files in a folder or a zip. Beside other data, a .json is more often settings."""
    known = [name for name in names if formats.suffix_of(name) in formats.SUFFIXES]
    known = [name for name in known if not is_clutter(name) and not _PROSE.search(name)]
    return [name for name in known if formats.suffix_of(name) != ".json"] or known
