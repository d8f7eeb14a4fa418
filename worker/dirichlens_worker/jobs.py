"""What runs each kind of job. Its work is imported on use, so a worker loads torch only if it needs it."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from dirichlens_store.kinds import kind_named
from dirichlens_torch.study_steps import STUDY_WORK
from dirichlens_worker.adapter import Adapter
from dirichlens_worker.gathering import with_gathered
from dirichlens_worker.studies import StudyAdapter
from dirichlens_worker.work import Context, JobWork


def starter(kind: str) -> Callable[[Context], JobWork]:
    if kind in STUDY_WORK:
        return partial(StudyAdapter, resolve_name(STUDY_WORK[kind]))
    declared = kind_named(kind)
    return lambda job: Adapter(partial(with_gathered, declared, resolve_name(declared.work), job), job)
