"""Groups of units."""

from dirichlens.gp.inputs import Inputs, Source, prepare_units
from dirichlens.gp.options import GroupOptions
from dirichlens_torch.gp.groups import GroupsRun
from dirichlens_worker.climbing import Climb


class Groups(Climb[GroupsRun]):
    def prepare(self, sources: list[Source]) -> Inputs:
        return prepare_units(sources[0])

    def run(self, inputs: Inputs, checkpoint: bytes | None) -> GroupsRun:
        return GroupsRun(inputs, GroupOptions.checked(**self.job.options), checkpoint)


start = Groups
