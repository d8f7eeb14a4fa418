"""A mixture."""

from functools import partial

from dirichlens.fitting.work import MixtureWork
from dirichlens_worker.adapter import Adapter

start = partial(Adapter, MixtureWork)
