"""A worker's loop: claim a job, advance it step by step, and hand it back when another's turn has come."""

import importlib
import logging
import sys
import threading
import time

import structlog
from sqlalchemy import func, select
from threadpoolctl import ThreadpoolController

from dirichlens.errors import InputError
from dirichlens_store import jobs, leases, turns
from dirichlens_store.errors import StorageFull, Unavailable
from dirichlens_store.leases import Lease, LeaseLost
from dirichlens_store.store import Store
from dirichlens_store.tables import Job
from dirichlens_worker.commit import commit
from dirichlens_worker.identity import Identity
from dirichlens_worker.shelf import Live, Shelf
from dirichlens_worker.work import Context

# Work is stretched until committing it, or restoring it for a turn, takes at most this share of the time.
_OVERHEAD = 0.05
_LONGEST_TURN = 10.0
_OUTAGE_PAUSE = 1.0

logger = logging.getLogger(__name__)


class Runner:
    def __init__(self, store: Store, identity: Identity) -> None:
        self.store, self.identity = store, identity
        self.stopping = threading.Event()
        self.lease: Lease | None = None
        self.busy = False
        self._queues = list(identity.queues)
        self._shelf = Shelf(identity.memory // 8)
        self._pools = ThreadpoolController()
        self._modules = len(sys.modules)

    def work(self) -> None:
        """Run jobs until none is ready."""
        self.busy = True
        try:
            while not self.stopping.is_set() and (job := self._claim()):
                self.lease = Lease(job.id, job.attempt)
                with structlog.contextvars.bound_contextvars(
                    job_id=job.id, kind=job.kind, attempt=job.attempt
                ):
                    self._attempt(job, self.lease)
        except (Unavailable, StorageFull) as error:
            logger.warning("%s", error)
        finally:
            self.busy, self.lease = False, None
            self._shelf.clear()

    def _claim(self) -> Job | None:
        self._queues.append(self._queues.pop(0))
        with self.store.write() as session:
            return leases.claim(
                session, self.store.settings, self.identity.id, self._queues, self.identity.memory
            )

    def _attempt(self, job: Job, lease: Lease) -> None:
        try:
            self._take_turn(job, lease)
        except LeaseLost:
            self._let_go(lease)
        except Unavailable as error:
            logger.warning("%s The job goes back to its last checkpoint.", error)
            self._let_go(lease, delay=_OUTAGE_PAUSE)
        except (InputError, StorageFull) as error:
            logger.info("Failed: %s", error)
            self._let_go(lease, error=str(error))
        except Exception as error:
            logger.exception("Failed.")
            cause = "Out of memory" if isinstance(error, MemoryError) else type(error).__name__
            self._let_go(lease, error=f"{cause}: {error}".removesuffix(": "))

    def _take_turn(self, job: Job, lease: Lease) -> None:
        settings = self.store.settings
        threads, _ = self._look_around()
        began = time.monotonic()
        self._limit(threads)
        live = self._shelf.take(job) or self._restore(job, threads)
        live.context.attempt = lease.attempt
        restoring = time.monotonic() - began if job.steps else 0
        turn_ends = time.monotonic() + max(
            settings.turn_seconds, min(restoring / _OVERHEAD, 10 * settings.turn_seconds)
        )
        seconds, costs = settings.step_seconds, [0.0] * 3
        while True:
            self._limit(threads)
            live.context.threads = threads
            step = live.work.advance(seconds)
            worked = time.monotonic()
            live.steps = commit(self.store, lease, step, worked - began).steps
            if step.done:
                logger.info("Done.")
                return
            threads, next_turn = self._look_around()
            began = time.monotonic()
            # The least of the last few, so that one slow commit does not hold up the live view.
            costs = [*costs[1:], began - worked]
            seconds = max(settings.step_seconds, min(min(costs) / _OVERHEAD, _LONGEST_TURN))
            others_due = next_turn is not None and (next_turn == turns.URGENT or began >= turn_ends)
            if others_due or self.stopping.is_set():
                self._shelf.put(live)
                self._let_go(lease)
                return

    def _restore(self, job: Job, threads: int) -> Live:
        module = importlib.import_module(f"dirichlens_worker.jobs.{job.kind}")
        self._limit(threads)
        with self.store.read() as session:
            prerequisites = jobs.prerequisites(session, job.id)
        context = Context(
            id=job.id,
            experiment_id=job.experiment_id,
            options=job.options,
            inputs=job.inputs,
            prerequisites=prerequisites,
            checkpoint=self.store.storage.read(job.checkpoint) if job.checkpoint else None,
            store=self.store,
            attempt=job.attempt,
            threads=threads,
            stopping=self.stopping.is_set,
        )
        return Live(context, module.start(context), job.steps, job.memory)

    def _look_around(self) -> tuple[int, int | None]:
        """This worker's share of the cores, and the first turn that waits for it."""
        waiting = select(func.min(Job.turn)).where(turns.ready(self._queues, self.identity.memory))
        with self.store.read() as session:
            return self.identity.share_of_cores(session, self.store.settings), session.scalar(waiting)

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
