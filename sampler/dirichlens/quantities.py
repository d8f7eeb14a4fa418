"""Every quantity that is measured or traced. Summaries, curves, figures, tables and exports read this."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Quantity(NamedTuple):
    label: str
    unit: str = ""
    explanation: str = ""
    least: float | None = 0.0
    """The least value that it can take, if it has one."""
    log: bool = False
    """Whether its curves span so many decades that they need a log axis."""
    whole: bool = False
    """Whether its trace counts something."""
    traced: bool = False
    """Whether a mixture's chains record it after every sweep."""
    diagnosed: bool = False
    """Whether the trace is of the chain's state, and so is plotted and checked for mixing."""
    summarised: bool = False
    """Whether every summary and table of a mixture has a place for it."""
    headline: bool = False
    """Whether it can stand for a whole analysis. Of those that a report has, the first does."""
    familiar: bool = False
    """Whether other work reports it. Pages show these apart, beside ours."""
    sampled: bool = True
    """If not, it comes from the whole layer at once, and neither the settings nor the verdict bear on it."""
    beside: str | None = None
    """A measure that its curves show dashed."""
    detail: bool = False
    """Whether it is a variant of the held-out score, which lists leave to the control for the detail."""

    @property
    def axis(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


HELD_OUT, BEYOND, FITTED = "held_out_entropy", "beyond_correlation", "relative_entropy"
RUNGS = ("ladder_correlation", "ladder_tails", "ladder_clusters")
COARSE, COARSE_BLUR = "coarse_entropy", 0.1
AT_BLUR = {
    0.0: HELD_OUT,
    0.025: "entropy_at_blur_025",
    0.05: "entropy_at_blur_05",
    COARSE_BLUR: COARSE,
    0.2: "entropy_at_blur_2",
}
"""The held-out score at each blur, which is a share of the root of the layer's total variance."""
BLURS = tuple(AT_BLUR)
WITHOUT_CORRELATION = {name: f"{name}_{BEYOND}" if blur else BEYOND for blur, name in AT_BLUR.items()}
"""For each of those, the same without its first rung."""
WITHOUT_LENGTH = {name: f"{name}_without_length" for name in (HELD_OUT, COARSE)}
LONGEST_NAME = 100
"""Of an attribute."""
FOLLOWS = "follows:"
"""With an attribute's name after it, this names the measure of how closely the clusters follow that."""
_WITHOUT_LENGTH = "The same once the texts' length is taken out, since that alone can pass for structure."


def _blurred(blur: float) -> dict[str, Quantity]:
    name = AT_BLUR[blur]
    label = "Coarse score" if name == COARSE else f"Score at a blur of {blur:g}"
    about = (
        f"The held-out relative entropy once the layer is blurred by {blur:.1%} of its overall spread. "
        "Fine detail vanishes, and well-separated structure remains. Pure noise scores 0."
    ).replace(".0%", "%")
    return {
        name: Quantity(
            label,
            "nats",
            about,
            summarised=name == COARSE,
            detail=name != COARSE,
            beside=WITHOUT_LENGTH.get(name),
        ),
        WITHOUT_CORRELATION[name]: Quantity(f"{label}, beyond correlation", "nats", about, detail=True),
    }


QUANTITIES = {
    HELD_OUT: Quantity(
        "Held-out relative entropy",
        "nats",
        "How much better rows that the fit never saw are predicted than by one Gaussian with independent "
        "columns. It is a lower bound: more rows may reveal more.",
        summarised=True,
        headline=True,
        beside=WITHOUT_LENGTH[HELD_OUT],
    ),
    **{name: about for blur in BLURS[1:] for name, about in _blurred(blur).items()},
    WITHOUT_LENGTH[HELD_OUT]: Quantity("Held-out, without length", "nats", _WITHOUT_LENGTH),
    WITHOUT_LENGTH[COARSE]: Quantity("Coarse score without length", "nats", _WITHOUT_LENGTH),
    RUNGS[0]: Quantity(
        "Correlation", "nats", "What one Gaussian with correlated columns gains. Principal axes have none."
    ),
    RUNGS[1]: Quantity("Tails", "nats", "What one Student's t adds to that, because some rows lie far out."),
    RUNGS[2]: Quantity("Clusters", "nats", "What the mixture adds to both: clumps, bends and skew."),
    BEYOND: Quantity(
        "Held-out, beyond correlation",
        "nats",
        "Tails and clusters together. It compares between layers whether or not they were reduced.",
        detail=True,
    ),
    FITTED: Quantity(
        "Fitted relative entropy",
        "nats",
        "How far the fitted mixture is from one Gaussian with independent columns. It includes overfitting.",
        traced=True,
        diagnosed=True,
        summarised=True,
        headline=True,
    ),
    "total_correlation": Quantity(
        "Total correlation",
        "nats",
        "How much the columns depend on each other; 0 if they are independent.",
        summarised=True,
    ),
    "components": Quantity(
        "Components",
        "K",
        "How many Gaussians the mixture uses. It is no estimate of a true number of clusters.",
        least=1,
        whole=True,
        traced=True,
        diagnosed=True,
        summarised=True,
    ),
    "log_joint": Quantity(
        "Log joint",
        "nats",
        "How well the partition explains the rows; higher is better.",
        least=None,
        traced=True,
        diagnosed=True,
    ),
    "alpha": Quantity(
        "Concentration", "alpha", "How readily a row opens a new component.", traced=True, diagnosed=True
    ),
    "moved": Quantity("Rows moved", "share", "The share of rows that changed component.", traced=True),
    "proposals": Quantity("Proposals", "", "Splits and merges proposed.", whole=True, traced=True),
    "splits": Quantity("Splits", "", "Splits accepted.", whole=True, traced=True),
    "merges": Quantity("Merges", "", "Merges accepted.", whole=True, traced=True),
    "held_out_log_density": Quantity(
        "Log density of the rows set aside",
        "nats per row",
        "How well the mixture predicts the rows that were set aside before it was fitted.",
        least=None,
    ),
    "last_doubling": Quantity(
        "Gain from doubling the rows",
        "nats",
        "How much the held-out relative entropy rose from half of the rows to all of them.",
        least=None,
    ),
    "within_class_held_out": Quantity(
        "Held-out relative entropy within classes",
        "nats",
        "The mean, over the classes, of each class's own held-out relative entropy.",
        headline=True,
    ),
    "within_class_entropy": Quantity(
        "Fitted relative entropy within classes",
        "nats",
        "The mean, over the classes, of each class's own fitted relative entropy.",
        headline=True,
    ),
    "effective_dimension": Quantity(
        "Effective dimension",
        "dimensions",
        "How many dimensions a Gaussian-process latent map uses. Dashed: PCA's participation ratio.",
        headline=True,
        beside="participation_ratio",
    ),
    "group_count": Quantity(
        "Groups of units", "groups", "How many groups of units depend on different latent dimensions."
    ),
    "prediction_gain": Quantity(
        "Held-out gain between views",
        "nats per word",
        "How much better a view of an unseen document is predicted from its other views than by frequencies.",
        least=None,
    ),
    "intrinsic_dimension": Quantity(
        "Intrinsic dimension",
        "dimensions",
        "In how many directions the rows vary nearby, by TwoNN. It reads low beyond about 10.",
        familiar=True,
        sampled=False,
    ),
    "participation_ratio": Quantity(
        "Participation ratio",
        "dimensions",
        "Over how many principal axes the variance is spread.",
        familiar=True,
        sampled=False,
    ),
    "rankme": Quantity(
        "RankMe",
        "dimensions",
        "The effective rank: over how many singular values the layer is spread. It rises with the rows.",
        familiar=True,
        sampled=False,
    ),
    "probe_accuracy": Quantity(
        "Probe accuracy",
        "",
        "The share of unseen rows whose label a linear classifier gets right.",
        familiar=True,
        sampled=False,
    ),
    "collapse": Quantity(
        "Neural collapse",
        "NC1",
        "The spread within classes over that between them. It falls to 0 as classes collapse to points.",
        log=True,
        familiar=True,
        sampled=False,
    ),
    "label_information": Quantity(
        "Agreement with labels",
        "AMI",
        "Adjusted mutual information: 1 if the components are exactly your classes, and 0 by chance.",
        least=None,
        familiar=True,
    ),
}

_TRACED = [name for name, about in QUANTITIES.items() if about.traced]
TRACES = tuple(dict.fromkeys(["components", "alpha", "log_joint", *_TRACED]))
"""In the order of an export's columns. A stored run has only those that were traced when it started."""
DIAGNOSED = tuple(name for name, about in QUANTITIES.items() if about.diagnosed)
SUMMARISED = tuple(name for name, about in QUANTITIES.items() if about.summarised)
FAMILIAR = tuple(name for name, about in QUANTITIES.items() if about.familiar)
UNSAMPLED = tuple(name for name, about in QUANTITIES.items() if not about.sampled)
HEADLINES = tuple(name for name, about in QUANTITIES.items() if about.headline)


def quantity(name: str) -> Quantity:
    """The description of `name`. A kind of analysis may bring measures that have none."""
    if name.startswith(FOLLOWS):
        return Quantity(
            f"Follows {name.removeprefix(FOLLOWS)}",
            explanation="How closely the clusters follow an attribute: 0 by chance, and 1 if they are "
            "exactly its values. It is their adjusted mutual information.",
        )
    return QUANTITIES.get(name) or Quantity(name.replace("_", " ").capitalize(), least=None)


def measures_in(summary: Mapping[str, Any]) -> dict[str, Any]:
    """The measures of a report in JSON, whatever its kind: every entry that has a mean."""
    entries = {name: value for name, value in summary.items() if name != "follows"}
    entries |= {FOLLOWS + name: value for name, value in (summary.get("follows") or {}).items()}
    return {name: value for name, value in entries.items() if isinstance(value, Mapping) and "mean" in value}
