"""The settings of the three kinds of study, shared by the library, the API and the forms."""

from collections.abc import Hashable
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import AfterValidator, Field, TypeAdapter, field_validator, model_validator

from dirichlens.options import MAX_TOKEN_ROWS, FitOptions, Options, TokenPool, TokenRows

T = TypeVar("T", bound=Hashable)


def _distinct(values: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))


def _architecture(name: str) -> str:
    width = width_of(name)
    if width % 8 or width > 1024:
        raise ValueError(f"the width of {name} must be a multiple of 8, and at most 1024")
    return name


Distinct = Annotated[tuple[T, ...], AfterValidator(_distinct)]
DatasetName = Literal["digits", "mnist", "fashion-mnist", "cifar-10", "mini-imagenet", "celeba", "anime"]
View = Literal["examples", "neurons"]
NeuronFolds = Literal["units", "copies"]
Condition = Literal["true", "augmented", "random", "true+dropout", "augmented+dropout", "random+dropout"]
Architecture = Annotated[
    str, Field(max_length=7, pattern=r"^(8|11)x[1-9][0-9]{0,3}$"), AfterValidator(_architecture)
]
ModelName = Annotated[str, Field(min_length=1, max_length=500)]
# A limit that is set around `Distinct` within a union would be missing from the JSON schema.
Models = Annotated[tuple[T, ...], Field(min_length=1, max_length=12), AfterValidator(_distinct)]
Layers = Annotated[tuple[T, ...], Field(min_length=1, max_length=200), AfterValidator(_distinct)]
Count = Annotated[int, Field(ge=1, le=100_000)]
Beta = Annotated[float, Field(ge=0, le=1e6)]

PAPER_ARCHITECTURES = ("11x512", "11x384", "11x256", "11x192", "11x128", "8x256", "8x192", "8x128")
PAPER_DIMS = {11: (10, 20, 30, 40, 45, 60, 75, 81, 75, 72, 70), 8: (10, 30, 40, 60, 75, 81, 72, 70)}
UNLABELLED = ("celeba", "anime")
TEST_EXAMPLES = {"digits": 719, "celeba": 52_599, "anime": 13_632} | dict.fromkeys(
    ("mnist", "fashion-mnist", "cifar-10", "mini-imagenet"), 10_000
)


class Study(Options):
    """What every study states: the data, and how its representations are analysed."""

    dataset: DatasetName = "digits"
    """The data set, unless you bring your own images or text."""
    probe_examples: int | None = Field(None, ge=8, le=10_000_000)
    """Test examples to record activations on, drawn at random. By default all of them."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Seeds the weights, the order of the batches, the random labels and the choice of examples."""
    analysis: FitOptions = FitOptions()
    """How each representation is analysed."""

    @property
    def axis(self) -> str:
        """What the study's curves run over."""
        return "layer"


class ControlledStudy(Study):
    """A study of layers, which are compared with what there is without training."""

    controls: Distinct[Literal["untrained", "input"]] = Field(("untrained", "input"), max_length=100)
    """Also analyse the same architecture untrained, and the raw input. They run after the main curves."""
    control_seeds: int = Field(1, ge=1, le=20)
    """Untrained networks to analyse, each with weights of its own."""


class TrainedStudy(Study):
    """A study that trains its own networks."""

    train_examples: int | None = Field(None, ge=8, le=10_000_000)
    """Examples to train on, drawn at random. By default all of them."""
    image_size: int = Field(32, ge=8, le=128)
    """Side in pixels that your own images are cropped and resized to."""
    mixed_precision: bool = True
    """Train in 16-bit floats on hardware that has them. Activations are always recorded in 32 bits."""


_PAPER_CNN = {
    "dataset": "cifar-10",
    "architectures": PAPER_ARCHITECTURES,
    "conditions": ("true", "augmented", "random", "true+dropout", "augmented+dropout", "random+dropout"),
    "copies": 50,
    "views": ("neurons",),
    "epochs": 60,
    "batch_size": 512,
    "learning_rate": 0.01,
    "paper_dims": True,
    "analysis": {"preset": "paper"},
}


class CnnStudy(ControlledStudy, TrainedStudy):
    """Train convolutional classifiers under several conditions, and analyse every layer."""

    kind: Literal["cnn"] = "cnn"
    architectures: Distinct[Architecture] = Field(("8x64",), min_length=1, max_length=16)
    """Depth x width, such as "8x64" or "11x512". The depth is 8 or 11."""
    conditions: Distinct[Condition] = Field(("true", "random"), min_length=1, max_length=100)
    """True labels, true labels with augmentation, or random labels; each with or without dropout."""
    copies: int = Field(1, ge=1, le=1000)
    """Independently trained networks for each architecture and condition."""
    views: Distinct[View] = Field(("examples",), min_length=1, max_length=100)
    """With "examples" a row is one input; with "neurons" it is one unit, pooled over the copies."""
    example_copies: int = Field(3, ge=1, le=1000)
    """The most copies to analyse in the example view, each on its own."""
    epochs: Count = 20
    """Passes over the training examples."""
    snapshots: Distinct[Annotated[int, Field(ge=0)]] = Field((), max_length=100)
    """Earlier epochs after which the layers are also analysed. 0 is the untrained network."""
    against: Literal["layer", "epoch"] = "layer"
    """What the curves run over. With "epoch" each layer has a curve through the snapshots."""
    layers: Layers[Annotated[int, Field(ge=1, le=11)]] | None = None
    """The convolutions to analyse, counted from 1. By default all of them."""
    batch_size: int = Field(128, ge=2, le=65_536)
    """Examples in each step."""
    learning_rate: float = Field(0.01, gt=0)
    """Step size of SGD."""
    momentum: float = Field(0.9, ge=0, lt=1)
    """Nesterov momentum."""
    weight_decay: float = Field(1e-6, ge=0, le=1)
    """L2 penalty on the weights."""
    dropout: float = Field(0.2, gt=0, lt=1)
    """Share of the channels dropped after every ReLU, in the conditions with dropout."""
    paper_dims: bool | None = None
    """Use the paper's dimensions in the neuron view. By default, unless the analysis sets its own."""
    neuron_folds: Distinct[NeuronFolds] = Field(("units", "copies"), min_length=1, max_length=100)
    """What the neuron view is scored on, with a curve for each: unseen "units", or whole unseen "copies"."""
    analysis: FitOptions = FitOptions(rotate=True)
    """How each representation is analysed. Narrow layers are turned to principal axes as wide ones are."""
    preset: Literal["paper"] | None = None
    """The preset "paper" takes its defaults from Jamroż, Kurdziel and Opala (2020): 2,400 networks."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        return _with_defaults(values, _PAPER_CNN, rotate=True)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if late := [epoch for epoch in self.snapshots if epoch > self.epochs]:
            raise ValueError(f"snapshot {late[0]} is after the last epoch ({self.epochs})")
        if self.against == "epoch" and len(self.recorded_epochs) < 2:
            raise ValueError("curves against epoch need snapshots before the last epoch")
        if self.layers and any(max(self.layers) > depth_of(name) for name in self.architectures):
            raise ValueError(f"an 8-layer network has no layer {max(self.layers)}")
        return self

    @property
    def axis(self) -> str:
        return self.against

    @property
    def recorded_epochs(self) -> list[int]:
        """The epochs after which activations are recorded, the last one included."""
        return sorted({*self.snapshots, self.epochs})


_PAPER_VAE = {
    "dataset": "celeba",
    "architecture": "convolutional",
    "width": 128,
    "latent_dims": 64,
    "betas": (0.01, 0.1, 1, 4, 10, 30, 50),
    "mmd_betas": (1, 4, 30, 50, 100, 200, 500, 1000),
    "epochs": 60,
    "analysis": {"preset": "paper"},
}


class VaeStudy(TrainedStudy):
    """Train beta-VAEs and MMD-VAEs over a range of beta, and analyse their latent codes."""

    kind: Literal["vae"] = "vae"
    architecture: Literal["small", "convolutional"] = "small"
    """One hidden layer of 4 x width units each way, or the paper's convolutional encoder and decoder."""
    width: int = Field(128, ge=1, le=512)
    """Channels of the first convolution; each later one doubles them."""
    latent_dims: int = Field(16, ge=1, le=512)
    """Size of the latent code."""
    betas: Distinct[Beta] = Field((0.01, 1, 10), max_length=50)
    """Weights of the KL penalty: one beta-VAE each."""
    mmd_betas: Distinct[Beta] = Field((1, 100, 1000), max_length=50)
    """Weights of the MMD penalty: one MMD-VAE each."""
    epochs: Count = 10
    """Passes over the training examples."""
    batch_size: int = Field(64, ge=2, le=8192)
    """Examples in each step."""
    learning_rate: float = Field(0.001, gt=0)
    """Step size of Adam."""
    analysis: FitOptions = FitOptions(dims=None)
    """How the codes are analysed. They stay unreduced, since total correlation depends on the axes."""
    preset: Literal["paper"] | None = None
    """The preset "paper" takes its defaults from Jamroż, Kurdziel and Opala (2020): both beta sweeps."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        return _with_defaults(values, _PAPER_VAE, dims=None)

    @model_validator(mode="after")
    def _train_something(self) -> Self:
        if not self.betas and not self.mmd_betas:
            raise ValueError("give at least one value in betas or mmd_betas")
        return self

    @property
    def axis(self) -> str:
        return "beta"

    @property
    def recorded_epochs(self) -> list[int]:
        """The epochs after which codes are recorded."""
        return [self.epochs]


class PretrainedStudy(ControlledStudy):
    """Analyse the layers of a Hugging Face model, for images or for text."""

    kind: Literal["pretrained"] = "pretrained"
    model: Models[ModelName] | ModelName
    """Its name on Hugging Face, or a list of models to compare. Each must have safetensors weights."""
    revision: str = Field("main", max_length=100, pattern=r"^\w[\w.-]{0,99}$")
    """The branch, tag or commit of the model."""
    layers: Layers[Annotated[str, Field(max_length=200)]] | None = None
    """Names of the modules to record. By default the embeddings, each block and any head."""
    view: View = "examples"
    """With "examples" a row is one input; with "neurons" it is one unit."""
    pool: TokenPool = "mean"
    """An example's mean token or patch, or its first or last. With "tokens" each one is a row."""
    max_token_rows: TokenRows = MAX_TOKEN_ROWS
    """The most tokens or patches to keep as rows, drawn evenly from all of them."""
    skip_first_token: bool | None = None
    """Leave each example's first token out of the mean or the rows. By default, if it dwarfs the others."""
    probe_examples: int | None = Field(1000, ge=8, le=10_000_000)
    """Examples to record activations on, drawn at random; null for all of them."""
    batch_size: int = Field(32, ge=2, le=4096)
    """Examples in each forward pass. It does not change the result."""
    max_tokens: int = Field(128, ge=4, le=32_768)
    """Longer lines of text are cut to this many tokens."""
    analysis: FitOptions = FitOptions(rotate=True)
    """How each representation is analysed. Narrow layers are turned to principal axes as wide ones are."""

    @model_validator(mode="before")
    @classmethod
    def _keep_rotation(cls, values: Any) -> Any:
        return _with_defaults(values, {}, rotate=True)

    @field_validator("model", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        """Left to the union, a bad name would get a complaint from each of its members."""
        several, one = get_args(cls.model_fields["model"].annotation)
        names = TypeAdapter(several if isinstance(given, list | tuple) else one).validate_python(given)
        return names[0] if isinstance(names, tuple) and len(names) == 1 else names

    @property
    def models(self) -> tuple[str, ...]:
        """Its model, or each of several."""
        return (self.model,) if isinstance(self.model, str) else self.model

    @property
    def axis(self) -> str:
        return "depth" if len(self.models) > 1 else "layer"


def depth_of(architecture: str) -> int:
    """The number of convolutions in an architecture such as "8x64"."""
    return int(architecture.partition("x")[0])


def width_of(architecture: str) -> int:
    """The channels of its last convolution."""
    return int(architecture.partition("x")[2])


def _with_defaults(values: Any, paper: dict[str, Any], **usual: Any) -> Any:
    """Fill in the preset, so that setting one analysis option does not discard the study's others."""
    if not isinstance(values, dict):
        return values
    preset = paper if values.get("preset") == "paper" else {}
    given = values.get("analysis", {})
    if isinstance(given, FitOptions):
        given = given.model_dump(exclude_unset=True)
    if isinstance(given, dict):
        given = usual | preset.get("analysis", {}) | given
    return preset | values | {"analysis": given}
