"""Tokens and patches as rows: which are kept, and whether the first one outweighs the others."""

from typing import Any

import numpy as np

from dirichlens.arrays import Array

EXAMPLES_TO_WEIGH = 32
"""The first token is judged on this many. One that matters is hundreds of times as large as the others."""


class EvenSample:
    """At most `most` of the tokens that are offered, each as likely as any other.

    A token's lot follows from the seed and from who it is, and the lowest lots win. So the sample does not
    depend on the batches, and every layer, and every model with the same tokenizer, gets the same one.
    """

    def __init__(self, most: int, seed: int = 0) -> None:
        self._most, self._seed = most, seed
        self.lots: Array = np.empty(0, np.uint64)
        """The lowest so far."""
        self.offered = 0

    def offer(self, example: Array, position: Any) -> Array:
        """Which of these tokens are in the sample so far. Later ones may push them out."""
        self.offered += len(example)
        self.lots = np.sort(np.concatenate([self.lots, self._lots_of(example, position)]))[: self._most]
        return self.holds(example, position)

    def holds(self, example: Array, position: Any) -> Array:
        return np.asarray(self._lots_of(example, position) <= self.lots.max(initial=0))

    def _lots_of(self, example: Array, position: Any) -> Array:
        from pandas.util import hash_array

        lots = np.array([self._seed], np.uint64)
        for part in (example, position):
            lots = hash_array(lots) + part.astype(np.uint64)
        return hash_array(lots)

    @property
    def notices(self) -> list[str]:
        kept = f"Kept a random {len(self.lots):,} of {self.offered:,} tokens."
        return [f"{kept} Raise max_token_rows to keep more."] * (self.offered > len(self.lots))


def on_first_token(rows: Array, position: Array) -> list[str]:
    """`rows` are tokens. GPT-2 and its kin keep a huge vector at the first, whatever its word."""
    others = rows[position > 0]
    if len(others) < 2:
        return []
    with np.errstate(all="ignore"):
        share = 1 - others.var(axis=0, dtype=np.float64).sum() / rows.var(axis=0, dtype=np.float64).sum()
    if not share > 0.5:
        return []
    return [
        f"Each example's first token holds {min(share, 0.99):.0%} of the tokens' variance, and so decides "
        "the principal axes and any mean over tokens. Set skip_first_token to leave it out."
    ]
