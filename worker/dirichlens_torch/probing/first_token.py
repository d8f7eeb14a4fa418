"""Whether each example's first token outweighs the others, as in GPT-2, which keeps a huge vector there."""

from collections import defaultdict

import numpy as np

from dirichlens.tokens import EXAMPLES_TO_WEIGH
from dirichlens_torch.probing.pooling import Output
from dirichlens_torch.probing.trials import widened

_DOMINANT = 5
"""In times the length of an example's typical token. It is 30 in DistilGPT-2, and about 1 in BERT's kin."""


class FirstTokenScale:
    """Weighs the first tokens of the examples that it is shown, in every layer."""

    def __init__(self) -> None:
        self._ratios: dict[str, list[float]] = defaultdict(list)

    @staticmethod
    def keep(_key: str, output: Output) -> Output:
        """Only the tokens' lengths are needed."""
        if output.real is None:
            return Output(output.values.new_empty(0))
        return Output(widened(output.values).norm(dim=2).cpu(), output.real.cpu())

    def add(self, key: str, lengths: Output, examples: list[int]) -> None:
        """`examples` has the number of each, counted through all batches."""
        for at, example in enumerate(examples if lengths.real is not None else ()):
            if example < EXAMPLES_TO_WEIGH and len(own := lengths.of(at)) > 1:
                self._ratios[key].append(float((own[0] / own[1:].median()).nan_to_num(0, 0)))

    def verdict(self) -> str | None:
        """What to tell the user, if the first token is to be left out."""
        typical = {key: float(np.median(ratios)) for key, ratios in self._ratios.items()}
        heaviest = max(typical, key=typical.__getitem__, default=None)
        if heaviest is None or typical[heaviest] < _DOMINANT:
            return None
        where = f" in layer {heaviest!r}" if heaviest else ""
        return (
            f"Left out each example's first token in every layer, because it is {typical[heaviest]:.0f} "
            f"times as large as the others{where} and would decide the result. To keep it, set "
            "skip_first_token to false."
        )
