"""Run analyses undisturbed, run them again and again under faults, and compare."""

import random
from collections import defaultdict
from dataclasses import dataclass, field

from sqlalchemy import func, select

from dirichlens_store import recovery
from dirichlens_store.backups.contents import named_files
from dirichlens_store.store import Store
from dirichlens_store.tables import ACTIVE, Job, Progress
from tests.support.faults import workload
from tests.support.faults.harm import Harm
from tests.support.waiting import until

_KILLS = ["kill_worker", "kill_api", "kill_worker", "kill_machine", "kill_worker"]
_OTHERS = ["freeze_worker", "repeat_messages"]
_OUTAGES = ["empty_redis", "stop_postgresql", "stop_s3"]


@dataclass
class Outcome:
    resumptions: dict = field(default_factory=lambda: defaultdict(list))
    """For each fault, the seconds until work went on, each time."""
    analyses: int = 0
    problems: list = field(default_factory=list)


def plan(cluster, kills, rounds):
    others = _OTHERS + (_OUTAGES if cluster else [])
    return [_KILLS[(number + 1) % len(_KILLS)] for number in range(kills)] + others * rounds


def run(installation, faults, *, kinds, sweeps, outage_seconds, seed=0, tell=lambda line: None):
    api, outcome, chance = installation.api, Outcome(), random.Random(seed)
    requests = workload.requests(api.store, kinds, sweeps)
    undisturbed = [workload.submit(api.client, request) for request in requests]
    for id in undisturbed:
        api.wait(id, timeout=900)
    expected = [workload.results(api.client, id) for id in undisturbed]

    harm = Harm(installation, chance, outage_seconds)
    with workload.Supply(api, requests) as supply:
        for number, fault in enumerate(chance.sample(faults, len(faults)), 1):
            outcome.resumptions[fault].append(seconds := getattr(harm, fault)())
            tell(f"{number}/{len(faults)} {fault}: work went on after {seconds:.1f} s")
    until(lambda: not _count(api.store, Job.state.in_(ACTIVE)), 900, installation.logs)

    outcome.analyses = len(supply.accepted)
    for id, number in supply.accepted.items():
        found = workload.results(api.client, id)
        if different := [name for name, value in expected[number].items() if found.get(name) != value]:
            outcome.problems.append(
                f"{found['state']} analysis {id} differs in {different}: {found['error']}"
            )
    if extra := _count(api.store) - len(supply.accepted) - len(undisturbed):
        outcome.problems.append(f"{extra} more analyses exist than were accepted.")
    outcome.problems += _leftovers(api.store)
    return outcome


def _count(store, *conditions):
    with store.read() as session:
        return session.scalar(select(func.count(Job.id)).where(*conditions))


def _leftovers(store):
    """Once orphans are collected, the storage must hold exactly the files that the database names."""
    impatient = Store(store.settings.model_copy(update={"orphan_seconds": -5}))
    recovery.collect(impatient)
    impatient.close()
    with store.read() as session:
        named = named_files(session)
    stored = {name for prefix in ("blobs", "checkpoints") for name, _ in store.storage.listing(prefix)}
    problems = [f"{name} is {'missing' if name in named else 'left over'}." for name in named ^ stored]
    records = select(func.count()).where(Progress.job_id == Job.id).scalar_subquery()
    if gaps := _count(store, Job.seq != records):
        problems.append(f"{gaps} jobs have gaps in their progress.")
    return problems
