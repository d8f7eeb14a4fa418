"""The binary formats of MNIST and CIFAR-10."""

import gzip
import math
import tarfile
import zlib
from pathlib import Path, PurePosixPath

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens_torch.data.dataset import Images, SplitImages

_DAMAGE = (OSError, EOFError, zlib.error, tarfile.TarError)
_CIFAR_RECORD = 1 + 3 * 32 * 32
_CIFAR_TRAIN = [f"data_batch_{number}.bin" for number in range(1, 6)]


def read_idx_pair(images: Path, labels: Path, classes: int) -> Images:
    """Read grey pictures and their labels from two IDX files, gzipped or not."""
    pixels, codes = _read_idx(images, axes=3), _read_idx(labels, axes=1)
    if len(pixels) != len(codes):
        raise InputError(f"{images} has {len(pixels)} images, but {labels} has {len(codes)} labels.")
    return Images(pixels[..., None], _checked_labels(codes, classes, labels))


def _read_idx(path: Path, axes: int) -> Array:
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except _DAMAGE as error:
        raise _damaged(path, str(error)) from error
    start = 4 + 4 * axes
    if data[:4] != bytes([0, 0, 8, axes]) or len(data) < start:
        raise _damaged(path, f"it does not start as an IDX file of bytes with {axes} axes does")
    shape = np.frombuffer(data, ">u4", axes, 4).tolist()
    if math.prod(shape) != len(data) - start:
        raise _damaged(path, f"it declares {math.prod(shape)} values and holds {len(data) - start}")
    return np.frombuffer(data, np.uint8, offset=start).reshape(shape).copy()


def read_cifar(path: Path) -> SplitImages:
    """Read CIFAR-10's binary archive. Its other version consists of pickles."""
    try:
        with tarfile.open(path, "r|gz") as archive:
            files = {
                PurePosixPath(member.name).name: content.read()
                for member in archive
                if member.isfile() and (content := archive.extractfile(member))
            }
    except _DAMAGE as error:
        raise _damaged(path, str(error)) from error
    if missing := [
        name for name in (*_CIFAR_TRAIN, "test_batch.bin", "batches.meta.txt") if name not in files
    ]:
        raise _damaged(path, f"it lacks {missing[0]}, so it is not the binary version of CIFAR-10")
    classes = tuple(files["batches.meta.txt"].decode().split())

    def images(names: list[str]) -> Images:
        if any(len(files[name]) % _CIFAR_RECORD for name in names):
            raise _damaged(path, "a batch ends in the middle of an image")
        records = np.frombuffer(b"".join(files[name] for name in names), np.uint8).reshape(-1, _CIFAR_RECORD)
        pixels = records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1).copy()
        return Images(pixels, _checked_labels(records[:, 0], len(classes), path))

    return SplitImages(images(_CIFAR_TRAIN), images(["test_batch.bin"]), classes)


def _checked_labels(codes: Array, classes: int, path: Path) -> Array:
    if codes.max(initial=0) >= classes:
        raise _damaged(path, f"it has label {codes.max()}, and there are {classes} classes")
    return codes.astype(np.int64)


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} cannot be read: {cause}. Delete or replace it.")
