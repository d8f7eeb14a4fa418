"""The faults. Each strikes while a worker holds a job, and returns the seconds until work went on."""

import time
from contextlib import suppress

import psutil
from sqlalchemy import select

from dirichlens_store.errors import Unavailable
from dirichlens_store.tables import ACTIVE, Job, Worker
from tests.support.waiting import until

# Far beyond the target, so that a slow recovery is measured rather than cut short.


class Harm:
    def __init__(self, installation, random, outage_seconds):
        self._installation, self._random, self._outage_seconds = installation, random, outage_seconds
        self._store = installation.api.store

    def kill_worker(self):
        job, _, worker = self._victim()
        worker.kill()
        return self._resumption(job)

    def kill_machine(self):
        """A worker and its supervisor, so that only the lease can free its job."""
        job, machine, _ = self._victim()
        machine.kill()
        return self._resumption(job, machine.start)

    def kill_api(self):
        """The API alone. Embedded workers are orphaned, and end by themselves."""
        job, *_ = self._victim()
        api = self._installation.api
        api.process.kill()
        api.process.wait()
        return self._resumption(job, api.start)

    def freeze_worker(self):
        """Stop a worker until another has moved its job on. It then wakes up with a stale step to commit."""
        lease = self._store.settings.lease_seconds
        for _ in range(10):
            job, _, worker = self._victim()
            worker.suspend()
            try:
                held, began = self._job(job), time.monotonic()
                # It may have let go of the job just now, or hold SQLite's lock, which stops all others.
                if held.worker_id is not None:
                    with suppress(TimeoutError):
                        until(lambda held=held: self._moved(held), 2 * lease + 10)
                        if time.monotonic() - began > lease / 2:
                            return time.monotonic() - began
            finally:
                worker.resume()
        raise AssertionError("No frozen worker's job was ever taken over.")

    def repeat_messages(self):
        job, *_ = self._victim()
        return self._resumption(job, lambda: self._store.broker.announce({"cpu": 5, "gpu": 5}))

    def empty_redis(self):
        return self._outage(self._installation.cluster.redis)

    def stop_postgresql(self):
        return self._outage(self._installation.cluster.postgres)

    def stop_s3(self):
        return self._outage(self._installation.cluster.s3)

    def _outage(self, server):
        """The time counts from when the server answers again."""
        job, *_ = self._victim()
        server.stop()
        time.sleep(self._outage_seconds)
        server.start()
        return self._resumption(job)

    def _resumption(self, id, then=lambda: None):
        """Until the job that was struck has committed again, and some worker has claimed a job."""
        began, job = time.monotonic(), until(lambda: self._job(id))
        then()
        until(lambda: self._moved(job) and self._held(), describe=self._installation.logs)
        return time.monotonic() - began

    def _victim(self):
        """After a random pause: a job, and the command and the process that work on it."""
        time.sleep(self._random.uniform(0, 0.5))
        return self._random.choice(until(self._held, describe=self._installation.logs))

    def _held(self):
        processes = {
            process.pid: (machine, process)
            for machine in self._installation.machines
            for process in machine.workers()
            if _running(process)
        }
        with suppress(Unavailable), self._store.read() as session:
            held = session.execute(select(Job.id, Worker.pid).join(Worker, Worker.id == Job.worker_id))
            return [(id, *processes[pid]) for id, pid in held if pid in processes]

    def _job(self, id):
        with suppress(Unavailable), self._store.read() as session:
            return session.get(Job, id)

    def _moved(self, before):
        job = self._job(before.id)
        return job and (job.steps > before.steps or job.state not in ACTIVE)


def _running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
