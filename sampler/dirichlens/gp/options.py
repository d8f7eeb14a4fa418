"""The settings of the latent-variable models, shared by the library, the API and the forms."""

from typing import TypedDict

from pydantic import Field

from dirichlens.options import Dims, Options, Positive


class BoundOptions(Options):
    """How to maximise a sparse variational bound."""

    latent_dims: int = Field(10, ge=1, le=64)
    """Latent dimensions on offer. Those that the data does not need switch off."""
    restarts: int = Field(4, ge=1, le=64)
    """Fits from different starts. The best is reported, and their agreement is the evidence for it."""
    steps: int = Field(500, ge=1, le=100_000)
    """Optimisation steps in each restart."""
    inducing: int = Field(50, ge=2, le=500)
    """Inducing points. More can follow more wrinkled functions, at a cost that grows with their square."""
    batch: int = Field(1024, ge=32)
    """The most rows in one step. More rows than this are taken in minibatches."""
    seed: int = Field(0, ge=0, lt=2**63)
    """The same seed, data and settings give the same result."""


class LatentOptions(BoundOptions):
    """How to fit a Bayesian GP-LVM to one representation, or to several of the same examples."""

    dims: Dims = "auto"
    """Principal axes to keep. "auto" reduces only wide data; null keeps the columns."""


class GroupOptions(BoundOptions):
    """How to group a layer's units with a DP-GP-LVM."""

    batch: int = Field(256, ge=32)
    """The most rows in one step. More rows than this are taken in minibatches."""
    truncation: int = Field(20, ge=1, le=100)
    """The most groups there can be."""
    alpha: Positive = 1.0
    """The Dirichlet process's concentration. More favours more groups."""


class BoundKeywords(TypedDict, total=False):
    """`BoundOptions`, as editors can show them."""

    latent_dims: int
    restarts: int
    steps: int
    inducing: int
    batch: int
    seed: int


class LatentKeywords(BoundKeywords, total=False):
    dims: Dims


class GroupKeywords(BoundKeywords, total=False):
    truncation: int
    alpha: float
