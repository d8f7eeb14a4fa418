"""`read`: from files, folders and archives to representations."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from dirichlens.errors import InputError
from dirichlens.readers import formats
from dirichlens.readers.assembly import assemble
from dirichlens.readers.batches import join_batches, join_labels, joined_name
from dirichlens.readers.contents import NOT_DATA, contents_of, data_among, is_clutter, shorten
from dirichlens.readers.options import ReadLimits, ReadOptions
from dirichlens.readers.representation import Representation
from dirichlens.readers.source import left_out, listing
from dirichlens.readers.sparse import with_codes_dense

StrPath = str | os.PathLike[str]


def read(
    path: StrPath | Iterable[StrPath],
    *,
    labels_file: StrPath | None = None,
    limits: ReadLimits | None = None,
    **options: Any,
) -> list[Representation]:
    """Read one representation for each array in a file, a folder or several files.

    A file's arrays keep their order, and files are taken in natural order (layer2 before layer10). Every
    guess is stated in the result's `notices` and has an option that overrides it: `labels`, `ids`,
    `attributes`, `layers`, `ignore`, `view`, `swap`, `pool`, `padding`, `max_token_rows`, `skip_first_token`,
    `lists`, `drop_bad_rows`, `keep_zero_rows`, `header`, `index`, `delimiter`, `decimal`,
    `skip_lines` and `encoding`.
    Raises `InputError`, naming the cause, for a file that cannot be used.
    """
    settings = ReadOptions.checked(**options)
    others: list[Path] = []
    files = find_files(path, others)
    labels = next(iter(find_files(labels_file).items())) if labels_file is not None else None
    notices = [left_out([file.name for file in others], NOT_DATA)] if others else []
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
            files += [inside.pop(name) for name in data_among(inside)]
            others += [file for name, file in inside.items() if not is_clutter(name)]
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
    return dict(zip(shorten([file.absolute().as_posix() for file in files]), files, strict=True))


def read_files(
    files: Mapping[str, Path],
    labels_file: tuple[str, Path] | None,
    options: ReadOptions,
    limits: ReadLimits,
    notices: Sequence[str] = (),
) -> list[Representation]:
    """Read files under the names that their user knows, which give their formats."""
    what, contents = listing(list(files)), contents_of(files, labels_file, options, limits, notices)
    found = {entry.name: entry.file for entry in contents.entries}
    found |= {name: name.partition("/")[0] * (len(files) > 1) for name in contents.budget.passed_over}
    if unknown := [name for name in options.layers if name not in found]:
        # Among several files an array's name starts with its file's. A bare name means it in each of them.
        meant = {
            name: [
                each
                for each, file in found.items()
                if name in (each.partition("/")[2], joined_name(each, file))
            ]
            for name in unknown
        }
        if missing := [name for name in unknown if not meant[name]]:
            raise InputError(
                f"There is no array {listing(missing)} in {what}, only {listing(list(found), 20)}."
            )
        layers = tuple(each for name in options.layers for each in meant.get(name, [name]))
        options = options.model_copy(update={"layers": layers})
        contents = contents_of(files, labels_file, options, limits, notices)
    entries, labels = contents.entries, contents.labels
    if not entries:
        raise InputError(" ".join([f"There is no array of numbers in {what}.", *contents.notices]))
    if options.lists != "layers" and (unknown or not options.layers):
        joined = join_batches(entries, options, contents.budget)
        labels = join_labels(labels) if any(joined[entry.name] is not entry for entry in entries) else labels
        entries = list({id(entry): entry for entry in joined.values()}.values())
        options = options.model_copy(update={"layers": tuple(joined[name].name for name in options.layers)})
    entries = with_codes_dense(entries, options.layers, contents.budget)
    return assemble(entries, labels, options, contents.notices, labels_given=bool(labels_file))
