"""The folder in which `dirichlens analyze --save` keeps each layer's fit."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from dirichlens.errors import InputError

if TYPE_CHECKING:
    from dirichlens.fitting.fit import Fit

FIT = "-fit.npz"


def stem(number: int, name: str) -> str:
    """How the names of a layer's files begin."""
    return "-".join([str(number), *re.findall(r"\w+", name[:60])])


def is_path(source: str) -> bool:
    """Whether this names a file or a folder, and no id or page of a server."""
    return "://" not in source and (Path(source).exists() or not re.fullmatch("[0-9a-f]{12}", source))


def fits_in(folder: Path) -> "dict[str, Fit]":
    """By the layers' names as their files spell them, in their order."""
    import dirichlens as dl

    named = (re.fullmatch(rf"(\d+)-?(.*){re.escape(FIT)}", path.name) for path in folder.iterdir())
    files = sorted((int(it[1]), it[2] or it[1], it[0]) for it in named if it)
    if not files:
        raise InputError(f"{folder} holds no fits. `dirichlens analyze --save` writes them.")
    if len({number for number, *_ in files}) < len(files):
        raise InputError(f"{folder} holds the fits of several runs. Save each run in a folder of its own.")
    names = [name for _, name, _ in files]
    return {
        name if names.count(name) == 1 else f"{at}-{name}": dl.load(folder / file) for at, name, file in files
    }
