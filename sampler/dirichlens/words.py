"""The words that set some rows apart from the others."""

import re
from typing import Self

import numpy as np
from scipy import sparse, special

from dirichlens.arrays import Array
from dirichlens.origins import Origins

_MOST = 8
_CHANCE = 0.01
"""That rows chosen at random get any word."""
_WORD = re.compile(r"\w\w+")


class Words:
    """Which words each row has: a token row its own token, and a text every word in it."""

    def __init__(self, of_rows: list[set[str]]) -> None:
        self._names = sorted(set().union(*of_rows))
        codes = {word: code for code, word in enumerate(self._names)}
        columns = [codes[word] for words in of_rows for word in words]
        starts = np.cumsum([0, *map(len, of_rows)])
        self._has = sparse.csr_array((np.ones(len(columns)), columns, starts), (len(of_rows), len(codes)))
        self._totals = self._has.sum(axis=0)

    @classmethod
    def of(cls, origins: Origins | None) -> Self | None:
        if origins is None or origins.texts is None:
            return None
        if (tokens := origins.tokens) is not None:
            return cls([{token.strip().lower()} - {""} for token in tokens])
        # Tokens whose spelling is unknown would each repeat the words of their whole text.
        texts = origins.texts if origins.position is None else ()
        return cls([set(_WORD.findall(text.lower())) for text in texts]) if len(texts) else None

    def apart(self, rows: Array) -> list[str]:
        """Those that are commoner in these rows than chance explains, by their likelihood ratio."""
        share, inside = len(rows) / self._has.shape[0], self._has[rows].sum(axis=0)
        found = np.flatnonzero(inside > 1)
        inside, total = inside[found], self._totals[found]
        chance = special.bdtrc(inside - 1, total.astype(np.int64), share)
        evidence = special.rel_entr(inside, total * share) + special.rel_entr(
            total - inside, total * (1 - share)
        )
        real = np.flatnonzero(chance * np.count_nonzero(self._totals > 1) < _CHANCE)
        return [self._names[at] for at in found[real[np.argsort(-evidence[real], kind="stable")]][:_MOST]]
