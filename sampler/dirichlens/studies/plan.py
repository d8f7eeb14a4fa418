"""What a study consists of: its jobs, its networks, and the point on a curve that each layer becomes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from dirichlens.recordings import PlannedJob, Point
from dirichlens.studies.options import (
    PAPER_DIMS,
    CnnStudy,
    Condition,
    PretrainedStudy,
    VaeStudy,
    View,
    depth_of,
)
from dirichlens.studies.text_options import TextOptions

_TITLES = {"true": "true labels", "augmented": "augmented", "random": "random labels"}
STUDY_WORK = {
    "cnn": "dirichlens_torch.training_work:CnnWork",
    "vae": "dirichlens_torch.training_work:VaeWork",
    "pooling": "dirichlens_torch.cnn.neurons:PoolingWork",
    "decoding": "dirichlens_torch.vae.grids:DecodingWork",
    "pretrained": "dirichlens_torch.pretrained.work:ProbingWork",
}
"""The `Work` for each kind of `PlannedJob`. Only those who run it import it."""
TRAINING = "training"
"""The name of the progress records with a network's loss and accuracy."""
GRIDS = "grid/"
"""How the names of a decoding job's images begin."""
GRID_TITLES = {
    "prior": "From the prior",
    "predictive": "From the posterior predictive",
    "components": "From each component, largest first",
    "marginals": "From the product of marginals",
}


def activations_name(epoch: int, layer: int) -> str:
    """The file in which a network keeps one layer, examples x units."""
    return f"activations/epoch{epoch}-layer{layer}.npy"


@dataclass(frozen=True)
class CnnNetwork:
    """One classifier. Copies are counted from 1."""

    architecture: str
    condition: Condition
    copy: int

    @property
    def random_labels(self) -> bool:
        """Whether it is trained on permuted labels."""
        return self.condition.startswith("random")

    @property
    def augmented(self) -> bool:
        """Whether its training images are cropped and flipped at random."""
        return self.condition.startswith("augmented")

    @property
    def dropout(self) -> bool:
        """Whether it is trained with dropout."""
        return self.condition.endswith("+dropout")

    def layers(self, study: CnnStudy) -> list[int]:
        """The convolutions that are analysed."""
        return sorted(study.layers or range(1, depth_of(self.architecture) + 1))

    def recorded(self, study: CnnStudy) -> list[tuple[int, int]]:
        """Every epoch and layer that is analysed."""
        return [(epoch, layer) for epoch in study.recorded_epochs for layer in self.layers(study)]

    def title(self, study: CnnStudy) -> str:
        """What this network and its copies are called in a legend."""
        title = _TITLES[self.condition.partition("+")[0]] + (" + dropout" if self.dropout else "")
        return f"{self.architecture} {title}" if len(study.architectures) > 1 else title

    def name(self, study: CnnStudy) -> str:
        """What this copy is called."""
        return self.title(study) + (f", copy {self.copy}" if study.copies > 1 else "")

    def in_example_view(self, study: CnnStudy) -> bool:
        """Whether this copy is analysed on its own."""
        return "examples" in study.views and self.copy <= study.example_copies

    def point(self, study: CnnStudy, view: View, layer: int, epoch: int) -> Point:
        """One layer after one epoch: of this copy in the example view, of all copies in the neuron view."""
        title, options = self.title(study), study.analysis
        when = f", epoch {epoch}" if len(study.recorded_epochs) > 1 else ""
        if view == "neurons":
            name = f"{title}, layer {layer}{when}, neurons"
            # One network's units belong together, and each is labelled with its network.
            options = options.model_copy(update={"fold_by_label": study.copies > 1})
            if study.paper_dims:
                options = options.model_copy(
                    update={"dims": PAPER_DIMS[depth_of(self.architecture)][layer - 1]}
                )
        else:
            name = f"{self.name(study)}, layer {layer}{when}"
        copy = self.copy if view == "examples" else None
        if study.against == "epoch":
            return Point(name, view, f"{title}, layer {layer}", epoch, f"conv{layer}", options, copy)
        return Point(name, view, title + when, layer, f"conv{layer}", options, copy)


@dataclass(frozen=True)
class VaeNetwork:
    """One autoencoder."""

    penalty: Literal["kl", "mmd"]
    beta: float

    def title(self, study: VaeStudy) -> str:
        """What its curve is called."""
        return "beta-VAE" if self.penalty == "kl" else "MMD-VAE"

    def name(self, study: VaeStudy) -> str:
        """What this network is called."""
        return f"{self.title(study)}, beta {self.beta:.12g}"

    def point(self, study: VaeStudy) -> Point:
        """Its codes' place on that curve."""
        return Point(self.name(study), "examples", self.title(study), self.beta, "codes", study.analysis)


def layer_point(study: PretrainedStudy, model: str, layers: Sequence[str], layer: str) -> Point:
    """Several models are drawn by relative depth: 0 at the first of their `layers`, and 1 at the last."""
    place = layers.index(layer)
    if study.axis == "layer":
        return Point(layer, study.view, model, place + 1, layer, study.analysis)
    depth = round(place / (len(layers) - 1), 4) if len(layers) > 1 else 1
    return Point(f"{model}, {layer}", study.view, model, depth, layer, study.analysis)


TRAINED: dict[str, tuple[Any, Any]] = {"cnn": (CnnStudy, CnnNetwork), "vae": (VaeStudy, VaeNetwork)}
"""The kinds of job that train a network, each with its types of study and network."""


def network_of(options: Mapping[str, Any]) -> tuple[Any, Any]:
    """The study and the network in a job's options."""
    study, network = TRAINED[options["study"]["kind"]]
    return study.checked(**options["study"]), network(**options["network"])


def first_jobs(study: CnnStudy | VaeStudy | PretrainedStudy, text: TextOptions) -> list[PlannedJob]:
    """The jobs that a study starts with, each after those that it waits for. They lead to the others."""
    spec = {"study": study.model_dump(mode="json")}
    if isinstance(study, PretrainedStudy):
        spec |= text.model_dump()
        return [PlannedJob("pretrained", name, spec | {"place": at}) for at, name in enumerate(study.models)]

    def training(network: Any, place: int) -> PlannedJob:
        options = spec | {"network": asdict(network), "place": place}
        return PlannedJob(study.kind, network.name(study), options, total=study.epochs)

    if isinstance(study, VaeStudy):
        return [training(network, place) for place, network in enumerate(vae_networks(study))]
    jobs, groups = [], cnn_groups(study)
    for index, group in enumerate(groups):
        # Places go copy by copy, so that on a server every condition has a curve before any has a second one.
        jobs += [training(network, (network.copy - 1) * len(groups) + index) for network in group]
        if "neurons" in study.views:
            name, after = f"{group[0].title(study)}, pooling units", [each.name(study) for each in group]
            jobs.append(PlannedJob("pooling", name, spec | {"network": asdict(group[0])}, after, "cpu"))
    return jobs


def cnn_groups(study: CnnStudy) -> list[list[CnnNetwork]]:
    """The study's networks, with the copies that the neuron view pools in one list."""
    return [
        [CnnNetwork(architecture, condition, copy) for copy in range(1, study.copies + 1)]
        for architecture in study.architectures
        for condition in study.conditions
    ]


def vae_networks(study: VaeStudy) -> list[VaeNetwork]:
    """The study's networks."""
    with_kl = [VaeNetwork("kl", beta) for beta in study.betas]
    return with_kl + [VaeNetwork("mmd", beta) for beta in study.mmd_betas]


def job_count(study: CnnStudy | VaeStudy | PretrainedStudy) -> int:
    """The jobs that a study leads to on a server, as far as they are known before a model is loaded."""
    if isinstance(study, VaeStudy):
        return 3 * len(vae_networks(study))
    if isinstance(study, PretrainedStudy):
        return len(study.models) * (1 + len(study.layers or ()))
    pooled = int("neurons" in study.views)
    curves = pooled + min(study.copies, study.example_copies) * ("examples" in study.views)
    layers = sum(len(study.layers or range(depth_of(name))) for name in study.architectures)
    analyses = curves * layers * len(study.recorded_epochs)
    return len(study.conditions) * (len(study.architectures) * (study.copies + pooled) + analyses)
