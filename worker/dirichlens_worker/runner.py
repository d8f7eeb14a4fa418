"""A worker's loop: claim a job, advance it step by step, and hand it back when another's turn has come."""

import importlib
import logging
import sys
import threading
import time
from typing import NamedTuple

from sqlalchemy import exists, select
from structlog.contextvars import bound_contextvars
from threadpoolctl import ThreadpoolController

from dirichlens.errors import InputError
from dirichlens.resources import exhausted_memory
from dirichlens_store import jobs, leases, turns
from dirichlens_store.errors import StorageFull, StorageRefused, Unavailable
from dirichlens_store.leases import Lease, LeaseLost
from dirichlens_store.store import Store
from dirichlens_store.tables import Job
from dirichlens_worker import gpu, tasks
from dirichlens_worker.commit import Committer
from dirichlens_worker.identity import Identity
from dirichlens_worker.job_cache import JobCache
from dirichlens_worker.loaded_job import LoadedJob
from dirichlens_worker.turn_timer import TurnTimer

_OUTAGE_PAUSE = 1.0
_SHORTAGES: dict[str | None, str] = {"machine": "Out of memory", "GPU": "Out of GPU memory"}

logger = logging.getLogger(__name__)


class _Surroundings(NamedTuple):
    threads: int
    """This worker's share of the cores."""
    waiting: bool
    """Whether another job waits for it."""
    newcomer: bool
    """Whether one of those has yet to start."""


class Runner:
    def __init__(self, store: Store, identity: Identity) -> None:
        self.store, self.identity = store, identity
        self.stopping = threading.Event()
        self.lease: Lease | None = None
        self.busy = threading.Lock()
        self._queues = list(identity.queues)
        ready = exists().where(turns.ready(identity.queues, identity.memory))
        self._who_waits = select(ready, ready.where(Job.started_at.is_(None)))
        self._cache = JobCache(identity.memory // 8)
        self._pools = ThreadpoolController()
        self._modules = len(sys.modules)

    def work(self) -> None:
        """Run jobs until none is ready."""
        with self.busy:
            try:
                while not self.stopping.is_set() and (job := self._claim()):
                    self.lease = Lease(job.id, job.attempt)
                    with bound_contextvars(job_id=job.id, kind=job.kind, attempt=job.attempt):
                        self._attempt(job, self.lease)
                        gpu.exit_if_broken()
            except (Unavailable, StorageFull) as error:
                logger.warning("%s", error)
            finally:
                worked, self.lease = self.lease is not None, None
                self._cache.clear()
                if worked:
                    gpu.free_memory()

    def warm_up(self) -> None:
        """Spend an idle start on what the first mixture would otherwise wait for."""
        try:
            with self.busy:
                if "cpu" in self._queues and not self._look_around().waiting:
                    importlib.import_module("dirichlens.fitting.warming").warm_up()
        except Exception as error:
            # If the cause lasts, a job will fail with it, where its user can see it.
            logger.warning("Warming up failed: %s", error)

    def _claim(self) -> Job | None:
        self._queues.append(self._queues.pop(0))
        with self.store.write() as session:
            me = self.identity
            return leases.claim(session, self.store.settings, me.id, self._queues, me.memory)

    def _attempt(self, job: Job, lease: Lease) -> None:
        try:
            self._take_turn(job, lease)
        except LeaseLost:
            self._let_go(lease)
        except (InputError, StorageFull, StorageRefused) as error:
            logger.info("Failed: %s", error)
            self._let_go(lease, error=str(error))
        except Unavailable as error:
            logger.warning("%s The job goes back to its last checkpoint.", error)
            self._let_go(lease, delay=_OUTAGE_PAUSE)
        except Exception as error:
            logger.exception("Failed.")
            cause = _SHORTAGES.get(exhausted_memory(error), type(error).__name__)
            self._let_go(lease, error=f"{cause}: {error}".removesuffix(": "))

    def _take_turn(self, job: Job, lease: Lease) -> None:
        view, began = self._look_around(), time.monotonic()
        loaded = self._cache.take(job) or self._restore(job, view.threads)
        timer = TurnTimer(self.store.settings, restoring=time.monotonic() - began if job.steps else 0)
        with Committer(self.store, lease) as committer:
            while True:
                self._limit(view.threads)
                step, checkpoint, summary = (
                    loaded.conclude(view.threads)
                    if job.concluding
                    else loaded.advance(timer.step_seconds, view.threads)
                )
                timer.note_commit(committer.record(step, checkpoint, summary, time.monotonic() - began))
                loaded.steps += 1
                if step.done:
                    logger.info("Done.")
                    return
                view, began = self._look_around(), time.monotonic()
                if self.stopping.is_set():
                    break
                if job.is_analysis and loaded.steps == 1 and not step.completed:
                    # It has only set up. Its turn starts now, so that it ends with a point on the curve.
                    timer = TurnTimer(self.store.settings, restoring=0)
                elif view.waiting and timer.turn_is_over(newcomer=view.newcomer):
                    break
        self._cache.put(loaded)
        self._let_go(lease)

    def _restore(self, job: Job, threads: int) -> LoadedJob:
        gpu.free_memory()
        # Its libraries are loaded first, so that the limit holds for them too.
        tasks.work_class(job.kind)
        self._limit(threads)
        return LoadedJob(job, tasks.work_of(self.store, job))

    def _look_around(self) -> _Surroundings:
        with self.store.read() as session:
            waiting, newcomer = session.execute(self._who_waits).one()
            return _Surroundings(
                self.identity.share_of_cores(session, self.store.settings), waiting, newcomer
            )

    def _limit(self, threads: int) -> None:
        # Finding the BLAS and OpenMP libraries is slow, and only an import can load another.
        if self._modules != len(sys.modules):
            self._pools, self._modules = ThreadpoolController(), len(sys.modules)
        # BLAS rounds differently on more threads, and a result must not depend on how busy the machine was.
        self._pools.limit(limits={"blas": 1, "openmp": threads})

    def _let_go(self, lease: Lease, *, error: str | None = None, delay: float = 0) -> None:
        """Requeue the job or fail it, waiting out an outage if need be. A lost lease needs neither."""
        while True:
            try:
                with self.store.write() as session:
                    job = leases.hold(session, lease)
                    if error is None:
                        leases.give_back(session, job, delay=delay, wake=self.stopping.is_set())
                    else:
                        jobs.halt(session, job, "failed", error)
                return
            except LeaseLost:
                return
            except (Unavailable, StorageFull):
                if self.stopping.wait(_OUTAGE_PAUSE):
                    return
