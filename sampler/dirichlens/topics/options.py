"""The settings of a topic model."""

from typing import Self, TypedDict

from pydantic import Field, model_validator

from dirichlens.options import ChainOptions

MOST_VIEWS = 6
"""Of those that are given. Texts and labels may add two."""
MOST_WORDS = 20_000_000
"""In all views together. Every chain keeps a topic for each."""


class TopicOptions(ChainOptions):
    """Topics that several views of the same documents share, and topics that each keeps to itself."""

    shared: int = Field(8, ge=1, le=64)
    """Topics that all views have, in the same proportions in any one document."""
    private: int = Field(4, ge=1, le=64)
    """Topics that each view has to itself."""
    text_view: bool | None = None
    """Add the words of the documents' texts as a view. By default only where a view would be alone."""
    label_view: bool | None = None
    """Add the documents' labels as a view. By default only where a view would still be alone."""
    chains: int = Field(4, ge=1, le=64)
    """Independent chains. Their agreement is the evidence that a result can be trusted."""
    sweeps: int = Field(600, ge=1)
    """Passes over the words in each chain, warm-up included."""
    warmup: int | None = Field(None, ge=0)
    """Sweeps that find a start, and are discarded. By default half of them, and at most 300."""
    seed: int = Field(0, ge=0, lt=2**63)
    """The same seed, data and settings give the same draws."""
    folds: int = Field(5, ge=0, le=20)
    """Parts of the documents, each predicted by a chain that is warmed up on the others. 0 for none."""
    dims: int = Field(32, ge=1, le=256)
    """The most principal axes for the mixture whose components are the words of a layer of tokens."""

    @model_validator(mode="after")
    def _check_folds(self) -> Self:
        if self.folds == 1:
            raise ValueError("folds must be at least 2, or 0 for no held-out check")
        return self

    def extended(self, done: int, total: int) -> Self:
        """For chains that have made `done` sweeps, and are to make `total`.

        The warm-up's stages cannot be cut short. Where it would outlast them, the new sweeps come after it.
        """
        warmup = self.warmup_sweeps
        return self.changed({"sweeps": total if warmup < total else warmup + total - done, "warmup": warmup})


class TopicKeywords(TypedDict, total=False):
    """`TopicOptions`, as editors can show them."""

    shared: int
    private: int
    text_view: bool | None
    label_view: bool | None
    chains: int
    sweeps: int
    warmup: int | None
    seed: int
    folds: int
    dims: int
