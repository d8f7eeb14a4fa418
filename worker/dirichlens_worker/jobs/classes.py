"""A mixture for each class."""

from functools import partial

from dirichlens.classes.work import ClassesWork
from dirichlens_worker.adapter import Adapter

start = partial(Adapter, ClassesWork)
