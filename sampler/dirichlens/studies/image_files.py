"""A user's images, in a folder or a zip, and the classes that their folders give them."""

import io
import os
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Self

import numpy as np
from natsort import natsorted
from PIL import Image, ImageOps, UnidentifiedImageError

from dirichlens.errors import InputError
from dirichlens.readers.archives import ZIP_ERRORS, open_zip
from dirichlens.readers.formats import SPREADSHEET, is_workbook
from dirichlens.readers.options import ReadLimits

# Pillow can open many more, one of them by running Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".pgm", ".ppm", ".tif", ".tiff", ".webp")
_TEST_FOLDERS = {"test", "testing", "val", "valid", "validation"}
_TRAIN_FOLDERS = {"train", "training"}
_LARGEST_FILE = 256 * 2**20


class ImageFiles:
    """The image files under a folder or in a zip, in natural order. Nothing is decoded until it is opened."""

    def __init__(self, path: Path, limits: ReadLimits | None = None) -> None:
        self.path = path
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
        if path.is_file() and is_workbook(path):
            raise InputError(f"The file {SPREADSHEET}")
        self._zip = None if path.is_dir() else open_zip(path, limits or ReadLimits(), name="The file")
        if self._zip is None:
            # Class folders are often links into a larger data set.
            walk = os.walk(path, followlinks=True)
            found = [
                Path(folder, name).relative_to(path).as_posix() for folder, _, names in walk for name in names
            ]
        else:
            found = [member.filename for member in self._zip.infolist() if not member.is_dir()]
        visible = [name for name in found if not any(map(_hidden, _parts(name)))]
        self.names: list[str] = natsorted(name for name in visible if name.lower().endswith(_SUFFIXES))
        try:
            self.labels, self.is_test = _read_folders(self.names)
        except InputError:
            self.close()
            raise
        self.others = len(visible) - len(self.names)
        """How many visible files are not images."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the zip."""
        if self._zip is not None:
            self._zip.close()

    def fingerprint(self) -> list[tuple[str, int]]:
        """Changes when a file is added, removed or replaced."""
        if self._zip is not None:
            return [(name, self._zip.getinfo(name).CRC) for name in self.names]
        return [(name, (self.path / name).stat().st_mtime_ns) for name in self.names]

    def open(self, index: int) -> Image.Image:
        """Decode one image to upright RGB."""
        name = self.names[index]
        try:
            with self._zip.open(name) if self._zip else (self.path / name).open("rb") as file:
                content = io.BytesIO(file.read(_LARGEST_FILE))
            return _as_rgb(ImageOps.exif_transpose(Image.open(content, formats=_FORMATS)))
        except UnidentifiedImageError:
            raise InputError(f"{name} is not an image, whatever its name says.") from None
        except (*ZIP_ERRORS, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(f"The image {name} cannot be read: {error}") from error


def holds_images(path: Path) -> bool:
    """Whether this is a folder or starts as a zip. An upload has no suffix to go by."""
    if not path.is_file():
        return True
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def _parts(name: str) -> tuple[str, ...]:
    # Some Windows tools write backslashes into zips.
    return PurePosixPath(name.replace("\\", "/")).parts


def _hidden(part: str) -> bool:
    return part.startswith(".") or part == "__MACOSX"


def _read_folders(names: list[str]) -> tuple[list[str] | None, list[bool] | None]:
    """Each file's class, if all have one, and whether it is a test example, if the folders say."""
    if not names:
        raise InputError(f"There are no images here: no file ends in {', '.join(_SUFFIXES)}.")
    folders = _below_common([_parts(name)[:-1] for name in names])
    tops = [parts[0].lower() if parts else "" for parts in folders]
    is_test = None
    if set(tops) <= _TRAIN_FOLDERS | _TEST_FOLDERS:
        folders = _below_common([parts[1:] for parts in folders])
        if not _TRAIN_FOLDERS.isdisjoint(tops) and not _TEST_FOLDERS.isdisjoint(tops):
            is_test = [top in _TEST_FOLDERS for top in tops]
    if not any(folders):
        return None, is_test
    if not all(folders):
        stray = names[folders.index(())]
        raise InputError(f"The images are in class folders, except {stray}. Move it into one, or remove it.")
    return [parts[0] for parts in folders], is_test


def _below_common(folders: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Leave out the folders that wrap everything, as zipping a directory makes one."""
    shared = sum(1 for _ in takewhile(lambda level: len(set(level)) == 1, zip(*folders, strict=False)))
    return [parts[shared:] for parts in folders]


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        # Pillow would clip these at 255, which turns a 16-bit scan white.
        if image.mode == "F":
            raise ValueError("its pixels are floats of unknown range. Save it with 8 or 16 bits.")
        image = Image.fromarray(np.rint(np.asarray(image).clip(0, 65535) / 257).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
