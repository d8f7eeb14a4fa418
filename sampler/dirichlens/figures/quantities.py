"""What each traced or measured quantity is called, its unit, and what it means in one line."""

from typing import NamedTuple


class Quantity(NamedTuple):
    title: str
    unit: str = ""
    meaning: str = ""

    @property
    def axis(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title


QUANTITIES = {
    "relative_entropy": Quantity(
        "Relative entropy",
        "nats",
        "How far the rows are from one Gaussian with independent columns, which scores 0.",
    ),
    "total_correlation": Quantity(
        "Total correlation", "nats", "How much the columns depend on each other; 0 if they are independent."
    ),
    "components": Quantity(
        "Components",
        "K",
        "How many Gaussians the mixture uses. It is no estimate of a true number of clusters.",
    ),
    "alpha": Quantity("Concentration", "alpha", "How readily a row opens a new table."),
    "log_joint": Quantity("Log joint", "nats", "How well the seating explains the rows; higher is better."),
    "held_out_log_density": Quantity(
        "Held-out log density", "nats per row", "How well the mixture predicts rows that it never saw."
    ),
    "effective_dimension": Quantity(
        "Effective dimension",
        "dimensions",
        "How many dimensions a Gaussian-process latent map uses. Dashed: PCA's participation ratio.",
    ),
    "group_count": Quantity(
        "Groups of units", "groups", "How many groups of units depend on different latent dimensions."
    ),
    "participation_ratio": Quantity(
        "Participation ratio", "dimensions", "Over how many principal axes the variance is spread."
    ),
}
TRACED = ("relative_entropy", "components", "log_joint", "alpha")


def quantity(name: str) -> Quantity:
    """The description of `name`. A kind of analysis may bring measures that have none."""
    return QUANTITIES.get(name) or Quantity(name.replace("_", " ").capitalize())
