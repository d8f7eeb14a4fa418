"""The formats by extension, and a check that a file is what its extension says."""

import importlib
import zipfile
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from dirichlens.errors import InputError

if TYPE_CHECKING:
    from dirichlens.readers.source import Entry, InputFile


class Format(NamedTuple):
    description: str
    suffixes: tuple[str, ...]
    reader: str = ""
    """As module.function. It is imported on use, because torch, h5py and pyarrow are slow to load."""

    def read(self, source: "InputFile") -> "list[Entry]":
        module, function = self.reader.split(".")
        return list(getattr(importlib.import_module(f"dirichlens.readers.{module}"), function)(source))


NPY = Format("a NumPy array", (".npy",), "numpy_files.read_npy")
NPZ = Format("a NumPy archive", (".npz",), "numpy_files.read_npz")
SAFETENSORS = Format("a safetensors file", (".safetensors",), "safetensors_files.read_safetensors")
TORCH = Format("a PyTorch file", (".pt", ".pth"), "torch_files.read_torch")
HDF5 = Format("an HDF5 file", (".h5", ".hdf5", ".hdf", ".h5ad"), "hdf5_files.read_hdf5")
PARQUET = Format("a Parquet file", (".parquet", ".pq"), "arrow_files.read_parquet")
ARROW = Format("an Arrow file", (".arrow", ".feather"), "arrow_files.read_arrow")
JSON = Format("JSON", (".jsonl", ".ndjson", ".json"), "json_files.read_json")
TEXT = Format("text", (".csv", ".tsv", ".txt", ".tab", ".dat"), "text_files.read_text")
WORD_VECTORS = Format("word vectors", (".vec", ".emb"), TEXT.reader)
ZIP = Format("a zip archive", (".zip",))
GZIP = Format("gzipped", (".gz",))

_BY_SUFFIX = {
    suffix: known
    for known in (NPY, NPZ, SAFETENSORS, TORCH, HDF5, PARQUET, ARROW, JSON, TEXT, WORD_VECTORS, ZIP, GZIP)
    for suffix in known.suffixes
}
SUFFIXES = tuple(_BY_SUFFIX)

_SIGNATURES = {
    b"\x93NUMPY": NPY,
    b"PK\x03\x04": ZIP,
    b"PK\x05\x06": ZIP,
    b"\x89HDF\r\n\x1a\n": HDF5,
    b"PAR1": PARQUET,
    b"ARROW1": ARROW,
    b"\xff\xff\xff\xff": ARROW,
    b"\x1f\x8b\x08": GZIP,
    b"\x80\x02\x8a\x0al\xfc\x9cF": TORCH,  # before PyTorch 1.6
}
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
SPREADSHEET = (
    'is a spreadsheet, which Dirichlens does not read. Save the sheet as "CSV UTF-8", with its numbers '
    "formatted to show all of their digits."
)
_WEB_PAGE = "is a web page, not data: perhaps a download saved a sign-in or preview page."
_PICKLE = (
    "is a Python pickle, and loading one can run code. Save the arrays again with np.savez(file, **arrays) "
    "or torch.save(tensors, file)."
)
_REFUSALS = {
    b"version https://git-lfs": "is a Git LFS pointer, not the data. Run `git lfs pull` and try again.",
    b"<!doctype html": _WEB_PAGE,
    b"<html": _WEB_PAGE,
    b"\xd0\xcf\x11\xe0": SPREADSHEET,
}


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def stem_of(name: str) -> str:
    """The name without the extensions that give its format: "a/b.1.csv.gz" gives "a/b.1"."""
    suffix = suffix_of(name)
    if suffix not in _BY_SUFFIX:
        return name
    return stem_of(name[: -len(suffix)]) if suffix in GZIP.suffixes else name[: -len(suffix)]


def identify(path: Path, name: str) -> Format:
    """The format that `name` promises, unless the content is something else."""
    with path.open("rb") as stream:
        head = stream.read(512)
    if not head:
        raise InputError(f"{name} is empty.")
    for start, refusal in _REFUSALS.items():
        if head.lstrip().lower().startswith(start):
            raise InputError(f"{name} {refusal}")
    if suffix_of(name) in SPREADSHEETS:
        raise InputError(f"{name} {SPREADSHEET}")
    promised, found = _BY_SUFFIX.get(suffix_of(name)), _recognise(path, name, head)
    if promised is None:
        found = JSON if found is TEXT and head.lstrip()[:1] in b"[{" else found
        hint = f"It looks like {found.description}: name it *{found.suffixes[0]}. " if found else ""
        raise InputError(f"{name} has no extension that Dirichlens reads. {hint}Known: {' '.join(SUFFIXES)}.")
    # A zip of .npy files is both; a truncated zip no longer shows which kind it was.
    zipped = (promised, found) == (ZIP, NPZ) or (
        found is ZIP and promised in (NPZ, TORCH) and not _members(path)
    )
    if found in (None, promised) or zipped or (found is TEXT and promised in (WORD_VECTORS, JSON)):
        return promised
    raise InputError(
        f"{name} has the wrong extension: it is {found.description}, not {promised.description}. "
        f"Rename it to {name if found is GZIP else stem_of(name)}{found.suffixes[0]}."
    )


def is_whole_zip(archive: zipfile.ZipFile) -> bool:
    """For a zip that has lost its end, `zipfile` may open the last .npz inside it instead."""
    return min((member.header_offset for member in archive.infolist()), default=0) == 0


def is_workbook(path: Path) -> bool:
    """Whether a zip is one of Excel or LibreOffice."""
    return bool({"[Content_Types].xml", "content.xml"} & set(_members(path)))


def _recognise(path: Path, name: str, head: bytes) -> Format | None:
    found = next((known for start, known in _SIGNATURES.items() if head.startswith(start)), None)
    if found is ZIP:
        members = _members(path)
        if is_workbook(path):
            raise InputError(f"{name} {SPREADSHEET}")
        if any(member.endswith("/data.pkl") for member in members):
            return TORCH
        return NPZ if members and all(member.endswith(".npy") for member in members) else ZIP
    if found:
        return found
    if head[4:9] == b"\0\0\0\0{":
        return SAFETENSORS
    if head[0] == 0x80 and head[1:2] in (b"\x02", b"\x03", b"\x04", b"\x05"):
        raise InputError(f"{name} {_PICKLE}")
    # Too short a start of a signature is a truncated file, which its reader reports.
    cut_short = any(start.startswith(head) for start in _SIGNATURES)
    return None if b"\0" in head or cut_short else TEXT


def _members(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist() if is_whole_zip(archive) else []
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError):
        return []
