"""The data sets that are known by name."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from dirichlens.errors import InputError
from dirichlens.origins import Origins
from dirichlens.studies.image_files import ImageFiles
from dirichlens.studies.options import DatasetName
from dirichlens_torch.data.dataset import Images, SplitImages
from dirichlens_torch.data.downloads import Download, datasets_folder
from dirichlens_torch.data.formats import read_cifar, read_idx_pair
from dirichlens_torch.data.pictures import cached_pixels, number_classes

# The checksums are those that TensorFlow Datasets records for these addresses.
_IDX_FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)


def _idx_downloads(site: str, *checksums: str) -> list[Download]:
    return [Download(f"{site}/{name}.gz", sha256) for name, sha256 in zip(_IDX_FILES, checksums, strict=True)]


DOWNLOADS = {
    "mnist": _idx_downloads(
        "https://storage.googleapis.com/cvdf-datasets/mnist",
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
        "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
        "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    ),
    "fashion-mnist": _idx_downloads(
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
        "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
        "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
        "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
        "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
    ),
    "cifar-10": [
        Download(
            "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
            "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
        )
    ],
}
SYSTEM_FOLDER = Path("/usr/share/datasets")
_DIGITS = tuple("0123456789")
_GARMENTS = (
    "T-shirt/top",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Ankle boot",
)


@dataclass(frozen=True)
class _Collection:
    """Image files with no stable public address, and how the 2020 paper prepared them."""

    stem: str
    content: str
    size: int
    test_share: float
    crop: int | None = None


_COLLECTIONS = {
    "mini-imagenet": _Collection(
        "mini-imagenet", "its 60,000 images, named or filed by class as n01532829 is", 42, 10_000 / 60_000
    ),
    "celeba": _Collection("img_align_celeba", "its 202,599 aligned faces", 64, 52_599 / 202_599, crop=150),
    "anime": _Collection("anime", "the 63,632 images of the Anime Face Dataset", 96, 13_632 / 63_632),
}


def load_named(name: DatasetName, datasets: Path | None = None) -> SplitImages:
    """Load a data set from the folder `datasets`, downloading it first where that is possible."""
    folder = (datasets or datasets_folder()) / name
    if name == "digits":
        return _digits()
    if name == "cifar-10":
        return read_cifar(DOWNLOADS[name][0].fetch(folder))
    if name in _COLLECTIONS:
        return _collection(name, folder)
    classes = _DIGITS if name == "mnist" else _GARMENTS
    files = [_idx_file(download, folder) for download in DOWNLOADS[name]]
    train, test = (read_idx_pair(files[at], files[at + 1], len(classes)) for at in (0, 2))
    return SplitImages(train, test, classes, mirrors=name != "mnist")


def _digits() -> SplitImages:
    from sklearn.datasets import load_digits

    digits = load_digits()
    pixels = np.rint(digits.images[..., None] * (255 / 16)).astype(np.uint8)
    return SplitImages.split(Images(pixels, digits.target), _DIGITS, test_share=0.4, mirrors=False)


def _idx_file(download: Download, folder: Path) -> Path:
    # Browsers unpack such files as they save them, and Debian packages Fashion-MNIST.
    packed = folder / download.name
    places = (packed, packed.with_suffix(""), SYSTEM_FOLDER / folder.name / download.name)
    return next((path for path in places if path.is_file()), None) or download.fetch(folder)


def _collection(name: str, folder: Path) -> SplitImages:
    recipe = _COLLECTIONS[name]
    archive, unpacked = folder / f"{recipe.stem}.zip", folder / recipe.stem
    if not archive.is_file() and not unpacked.is_dir():
        raise InputError(
            f"The data set {name} has no stable public download. Put a zip of {recipe.content} at {archive}, "
            f"or the unpacked images in {unpacked}."
        )
    with ImageFiles(archive if archive.is_file() else unpacked) as files:
        synsets = [_synset(file) for file in files.names] if name == "mini-imagenet" else None
        pixels = cached_pixels(files, folder, recipe.size, recipe.crop)
    labels, classes = number_classes(synsets)
    images = Images(pixels, labels, Origins.checked(len(pixels), ids=files.names))
    return SplitImages.split(images, classes, recipe.test_share)


def _synset(file: str) -> str:
    """Mini-ImageNet circulates both as n01532829/any.jpg and as images/n0153282900000005.jpg."""
    for part in PurePosixPath(file).parts:
        if match := re.match(r"n\d{8}", part):
            return match[0]
    raise InputError(f"The class of Mini-ImageNet's {file} is unknown: its path holds no id like n01532829.")
