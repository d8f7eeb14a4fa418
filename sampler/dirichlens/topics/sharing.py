"""Whether a view shares anything. Its fitted fraction cannot tell: that is large even for shuffled views."""

from collections.abc import Sequence
from typing import NamedTuple

from dirichlens.topics.held_out import FEWEST_DOCUMENTS
from dirichlens.topics.options import TopicOptions
from dirichlens.topics.report import Prediction

_LEAST_GAIN, _NEGLIGIBLE = 0.002, 0.01
"""In nats per word."""
ENOUGH_DOCUMENTS = 50
_ENOUGH_WARMUP, _WORDS_FOR_A_TOPIC = 50, 400


class Evidence(NamedTuple):
    predictions: Sequence[Prediction]
    documents: int
    """Distinct ones."""
    words: Sequence[int]
    """In each view."""
    options: TopicOptions

    def shares(self, view: int) -> bool | None:
        if self.predictions and (own := self.predictions[view]).gain.low > _LEAST_GAIN and own.linked:
            return True
        return None if self.doubt(view) else False

    def doubt(self, view: int) -> str | None:
        """Why a view that is not predicted may share something all the same, and what to do about it."""
        options = self.options
        if not options.folds:
            return "No documents were held out. Run again with folds."
        if self.documents < ENOUGH_DOCUMENTS:
            what = "to hold any out" if self.documents < FEWEST_DOCUMENTS else "to tell"
            return (
                f"{self.documents} distinct documents are too few {what}. Bring at least {ENOUGH_DOCUMENTS}."
            )
        if options.warmup_sweeps < _ENOUGH_WARMUP or not self.predictions:
            return f"The folds had too little warm-up. Run again with at least {_ENOUGH_WARMUP} sweeps of it."
        if any(each.linked for each in self.predictions if each.view == view or each.given == [view]):
            return (
                "The views are related, but these topics do not clearly beat word frequencies on held-out "
                "documents. Bring more documents, or try other counts of topics."
            )
        if sum(self.words) < _WORDS_FOR_A_TOPIC * len(self.words) * (options.shared + options.private):
            return (
                f"{sum(self.words):,} words are too few for so many topics. Bring more, or try fewer topics."
            )
        if self.predictions[view].gain.high >= _NEGLIGIBLE:
            return "The held-out gain is too uncertain. Bring more documents."
        return None
