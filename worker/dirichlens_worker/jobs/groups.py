"""Groups of units."""

from functools import partial

from dirichlens_torch.gp.groups import GroupsWork
from dirichlens_worker.adapter import Adapter

start = partial(Adapter, GroupsWork)
