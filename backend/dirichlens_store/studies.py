"""Studies: the jobs that one starts with, and the representations that those jobs add."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy.orm import Session

from dirichlens.errors import InputError
from dirichlens.studies.options import (
    TEST_EXAMPLES,
    UNLABELLED,
    CnnStudy,
    PretrainedStudy,
    VaeStudy,
    width_of,
)
from dirichlens.studies.plan import CnnNetwork, Point, VaeNetwork, cnn_groups, job_count, vae_networks
from dirichlens_store import analyses, experiments, jobs, representations, workers
from dirichlens_store.kinds.mixture import MIXTURE
from dirichlens_store.settings import GIB
from dirichlens_store.store import Store
from dirichlens_store.tables import Dataset, Experiment, Job, Representation

AnyStudy = CnnStudy | VaeStudy | PretrainedStudy
KINDS: dict[str, type[AnyStudy]] = {"cnn": CnnStudy, "vae": VaeStudy, "pretrained": PretrainedStudy}

OWN_DATA = "data"
"""The artifact that holds a user's images or text."""
TRAINING = "training"
"""The name of the progress rows with a network's loss and accuracy."""
WEIGHTS = "weights"
"""The artifact that a decoding job has its VAE from."""
GRIDS = "grid/"
"""How the names of a decoding job's images begin."""


def activations_name(epoch: int, layer: int) -> str:
    """The artifact in which a copy keeps one layer, examples x units, for the neuron view."""
    return f"activations/epoch{epoch}-layer{layer}.npy"


def _check_size(store: Store, session: Session, study: AnyStudy) -> None:
    """Refuse now what would otherwise be refused after hours of training."""
    count, limit = job_count(study), store.settings.max_study_jobs
    if count > limit:
        raise InputError(
            f"This study comes to {count:,} jobs, and the limit is {limit:,} (DIRICHLENS_MAX_STUDY_JOBS). "
            "Use fewer copies, conditions, snapshots or layers."
        )
    jobs.check_room(session, store.settings, count)
    known_width = study.latent_dims if isinstance(study, VaeStudy) else 1
    columns = study.analysis.dims if isinstance(study.analysis.dims, int) else known_width
    MIXTURE.check(study.analysis, [Representation(rows=2, columns=columns)], store.settings)


def _check_data(study: AnyStudy, dataset: Dataset | None) -> None:
    if dataset is not None and dataset.kind == "text" and not isinstance(study, PretrainedStudy):
        raise InputError(f"{dataset.name} holds text, and a {study.kind.upper()} study needs images.")
    labelled = study.dataset not in UNLABELLED if dataset is None else len(dataset.details["classes"]) > 1
    if isinstance(study, CnnStudy) and not labelled:
        name = study.dataset if dataset is None else dataset.name
        raise InputError(f"A CNN study needs images of at least two classes, and {name} has fewer.")


def _check_memory(store: Store, session: Session, study: AnyStudy, dataset: Dataset | None) -> None:
    """The two arrays that a small request can make huge: decoded uploads, and the pooled units."""
    if isinstance(study, PretrainedStudy):
        return
    examples = dataset.details["examples"] if dataset else TEST_EXAMPLES[study.dataset]
    needs = []
    if dataset is not None:
        needs.append(("gpu", 2 * 3 * study.image_size**2 * examples, "Use fewer images, or lower image_size"))
    if isinstance(study, CnnStudy) and "neurons" in study.views:
        units = study.copies * max(map(width_of, study.architectures))
        floats = 2 * units * min(examples, study.probe_examples or examples)
        needs.append(("cpu", 4 * floats, "Use fewer copies or probe_examples"))
    for queue, needed, remedy in needs:
        if needed > (offered := workers.most_memory(session, store.settings, queue)):
            raise InputError(
                f"This study needs about {needed / GIB:.3g} GiB of memory, and the largest worker has "
                f"{offered / GIB:.3g} GiB. {remedy}."
            )


def submit(
    store: Store,
    session: Session,
    study: AnyStudy,
    name: str,
    *,
    dataset: Dataset | None = None,
    **fields: Any,
) -> Experiment:
    """Queue a study. `fields` are further ones of the experiment."""
    _check_size(store, session, study)
    _check_data(study, dataset)
    _check_memory(store, session, study, dataset)
    spec = study.model_dump(mode="json")
    experiment = experiments.create(
        session,
        name,
        kind=study.kind,
        axis=study.axis,
        spec=spec | ({"dataset_id": dataset.id} if dataset else {}),
        **fields,
    )

    def queue(kind: str, name: str, part: dict[str, Any], **settings: Any) -> Job:
        # Each job names the file itself, so that deleting the upload does not stop a study.
        options, files = {"study": spec} | part, {OWN_DATA: dataset.key} if dataset else None
        return jobs.submit(
            session, kind, options, name=name, experiment_id=experiment.id, artifacts=files, **settings
        )

    def train(place: int, name: str, network: CnnNetwork | VaeNetwork, epochs: int) -> Job:
        return queue(
            study.kind, name, {"network": asdict(network), "place": place}, queue="gpu", total=epochs
        )

    if isinstance(study, CnnStudy):
        groups = cnn_groups(study)
        # Copy by copy, so that every condition has a curve before any has a second one.
        order = [network for same_copy in zip(*groups, strict=True) for network in same_copy]
        ids = {one: train(place, one.name(study), one, study.epochs).id for place, one in enumerate(order)}
        for group in groups if "neurons" in study.views else ():
            title, after = f"{group[0].title(study)}, pooling units", [ids[network] for network in group]
            queue("pooling", title, {"network": asdict(group[0])}, after=after)
    elif isinstance(study, VaeStudy):
        for place, network in enumerate(vae_networks(study)):
            train(place, network.name(study), network, study.epochs)
    else:
        queue(
            "pretrained", study.model, {"labelled": bool(dataset and dataset.details["classes"])}, queue="gpu"
        )
    return experiment


def analyse(
    store: Store,
    session: Session,
    experiment_id: str | None,
    point: Point,
    stored: representations.Stored,
    notices: Sequence[str] = (),
) -> Job:
    """Add a representation that a study has recorded, and queue its analysis."""
    assert experiment_id is not None, "the jobs of a study belong to its experiment"
    representation = representations.add(
        session,
        experiment_id,
        point.name,
        stored,
        view=point.view,
        condition=point.condition,
        position=point.position,
        layer=point.layer,
        copy=point.copy or 0,
        notices=notices,
    )
    return analyses.submit(store, session, [representation], point.options)
