"""One mixture for each label, as a kind of analysis."""

from collections.abc import Sequence

import numpy as np

from dirichlens.classes.result import ClassFit, from_parts
from dirichlens.errors import InputError
from dirichlens.options import FitOptions
from dirichlens.steps import FIT
from dirichlens_store import artifacts, representations
from dirichlens_store.kinds import AnalysisKind, mixture
from dirichlens_store.settings import Settings
from dirichlens_store.store import Store
from dirichlens_store.tables import Job, Representation


def class_fit(store: Store, job: Job) -> ClassFit:
    with store.read() as session:
        files = {each.name: store.blobs.get(each.key) for each in artifacts.of(session, job.id)}
    if FIT in files:
        return ClassFit.from_bytes(files[FIT])
    return from_parts(job.summary, files, np.asarray(representations.labels(store, job.inputs[0])))


def check(options: FitOptions, inputs: Sequence[Representation], settings: Settings) -> None:
    if inputs[0].labels_key is None:
        raise InputError(f"A per-class analysis needs labels, and {inputs[0].name} has none.")
    mixture.check(options, inputs, settings)


KIND = AnalysisKind(
    name="classes",
    options=FitOptions,
    total=lambda options: options.sweeps,
    check=check,
    memory=mixture.memory,
)
