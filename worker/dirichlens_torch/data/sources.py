"""The data that a study asks for."""

from pathlib import Path

from dirichlens.studies.image_files import ImageFiles
from dirichlens.studies.options import TrainedStudy
from dirichlens_torch.data.catalogue import load_named
from dirichlens_torch.data.dataset import SplitImages
from dirichlens_torch.data.pictures import load_own
from dirichlens_torch.device import explained_memory


def study_data(study: TrainedStudy, own: Path | None, datasets: Path | None = None) -> SplitImages:
    """The training and probe examples, from the user's `own` folder or zip or from the named data set."""
    with explained_memory("The images do not fit: use fewer, or lower image_size."):
        if own is None:
            data = load_named(study.dataset, datasets)
        else:
            with ImageFiles(own) as files:
                data = load_own(files, study.image_size)
        return data.sample(study.train_examples, study.probe_examples, study.seed)
