"""The words of a layer of tokens: the components of one short mixture, found in steps."""

from collections.abc import Mapping
from dataclasses import replace

from dirichlens.fitting.work import MixtureWork
from dirichlens.preparation.checks import as_matrix
from dirichlens.preparation.preparing import modelled_dims
from dirichlens.steps import GivenInput, Input, Step, Task, store_files
from dirichlens.topics.options import TopicOptions

_PREFIX = "mixture-"
_SWEEPS = 60
_BRIEF = {"chains": 1, "folds": 0, "describe": False, "points": 100, "draws": 10}


class Seating:
    """Its files are among the topic model's until it is done."""

    def __init__(
        self, layer: Input, options: TopicOptions, files: Mapping[str, bytes], checkpoint: bytes | None
    ) -> None:
        values = as_matrix(layer.values, name=layer.name)
        dims = min(options.dims, modelled_dims(len(values), values.shape[1], "auto"))
        settings = _BRIEF | {"sweeps": min(_SWEEPS, options.sweeps), "dims": dims, "seed": options.seed}
        self._files = {name.removeprefix(_PREFIX): files[name] for name in files if name.startswith(_PREFIX)}
        self._work = MixtureWork(Task([GivenInput(layer.name, values)], settings, self._files, checkpoint))

    def advance(self, seconds: float, threads: int) -> Step:
        """The last step's result is the mixture."""
        step = self._work.advance(seconds, threads)
        if step.result is not None:
            step = replace(step, files=dict.fromkeys(self._files))
        store_files(step, self._files)
        return replace(step, files={_PREFIX + name: content for name, content in step.files.items()})

    def checkpoint(self) -> bytes:
        return self._work.checkpoint()
