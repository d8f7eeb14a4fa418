"""Finding a data set's files: in the cache, where the system keeps them, or by a checksummed download."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import pooch

from dirichlens.errors import InputError


def datasets_folder() -> Path:
    """Where data sets are kept, each in a folder of its name."""
    return Path(
        os.environ.get("DIRICHLENS_DATASETS_DIR") or platformdirs.user_cache_path("dirichlens") / "datasets"
    )


@dataclass(frozen=True)
class Download:
    """A published file."""

    url: str
    sha256: str

    @property
    def name(self) -> str:
        """The file's name."""
        return self.url.rpartition("/")[2]

    def fetch(self, folder: Path) -> Path:
        """The file in `folder`, downloaded unless it is there. Only a whole, verified download is kept."""
        path = folder / self.name
        if path.is_file():
            return path
        remedy = f"Fetch {self.url} on another machine and put it at {path}."
        try:
            pooch.retrieve(self.url, f"sha256:{self.sha256}", fname=self.name, path=folder)
        except OSError as error:
            raise InputError(
                f"{self.name} could not be downloaded ({type(error).__name__}). {remedy}"
            ) from error
        except ValueError as error:
            raise InputError(f"The download of {self.name} has the wrong checksum. {remedy}") from error
        return path
