"""A job's life, on both databases: steps, fencing, crashes and failures."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, update

from dirichlens.errors import InputError
from dirichlens_store import artifacts, experiments, jobs, leases, progress, recovery
from dirichlens_store.errors import Unavailable
from dirichlens_store.tables import Experiment, Job
from dirichlens_worker import heartbeat
from tests.service.counting import counted, look, steer, stored_files, submit
from tests.support.inline import drain, runner
from tests.support.waiting import until


@pytest.fixture
def store(either_store):
    return either_store


def expire(store):
    with store.write() as session:
        session.execute(update(Job).values(lease_until=0))


def claim(store, worker="other"):
    with store.write() as session:
        return leases.claim(session, store.settings, worker, ["cpu"], 2**40)


def test_only_the_last_checkpoint_and_artifact_stay(store, counting):
    id = submit(store, to=4)
    drain(store)
    job = look(store, id)
    assert (job.state, job.completed, job.seq, job.worker_id) == ("done", 4, 4, None)
    assert counted(store, id) == [1, 2, 3, 4]
    assert jobs.read_checkpoint(store, id) == b"4"
    assert artifacts.read(store, id, "latest") == f"{id} 4".encode()
    assert len(stored_files(store)) == 2
    assert len(counting.starts) == 1


def test_a_worker_that_thaws_after_its_lease_cannot_write(store, counting):
    id = submit(store, to=4)

    def freeze(job, count):
        if count == 2 and len(counting.starts) == 1:
            expire(store)
            recovery.recover(store)
            drain(store)

    counting.before_step = freeze
    drain(store)
    assert len(counting.steps) == 5
    assert counted(store, id) == [1, 2, 3, 4]
    assert jobs.read_checkpoint(store, id) == b"4"
    assert len(stored_files(store)) == 2


def test_a_heartbeat_keeps_the_lease_through_a_long_step(store, counting):
    id, worker = submit(store, to=2), runner(store)

    def linger(job, count):
        expire(store)
        heartbeat.beat(worker)

    counting.before_step = linger
    worker.work()
    assert look(store, id).state == "done"
    assert len(counting.steps) == 2


def test_each_job_is_claimed_once(store):
    ids = {submit(store) for _ in range(12)}
    with ThreadPoolExecutor(4) as pool:
        claimed = [job.id for job in pool.map(lambda n: claim(store, str(n)), range(20)) if job]
    assert sorted(claimed) == sorted(ids)


def test_a_job_that_keeps_killing_its_workers_fails_with_the_cause(store):
    store.settings.max_crashes = 3
    id = submit(store)
    for _ in range(3):
        until(lambda: claim(store))
        with store.write() as session:
            recovery.worker_ended(session, store.settings, "other", "was killed")
    job = look(store, id)
    assert job.state == "failed"
    assert "lost 3 workers in a row" in job.error
    assert "was killed" in job.error


def test_crashes_count_only_since_the_last_commit(store, counting):
    store.settings.max_crashes = 2
    id = submit(store, to=4)

    def crash_at_every_second_step(job, count):
        if len(counting.steps) % 2 == 0:
            expire(store)
            recovery.recover(store)

    counting.before_step = crash_at_every_second_step
    drain(store)
    assert look(store, id).state == "done"
    assert counted(store, id) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (InputError("Row 3 is bad."), "Row 3 is bad."),
        (KeyError("x"), "KeyError: 'x'"),
        (MemoryError(), "Out of memory"),
    ],
)
def test_a_failed_job_shows_its_cause_and_can_be_resumed(store, counting, error, shown):
    id, other = submit(store), submit(store)

    def fail(job, count):
        if job.id == id and count == 2:
            raise error

    counting.before_step = fail
    drain(store)
    assert (look(store, id).state, look(store, id).error) == ("failed", shown)
    assert look(store, other).state == "done"

    counting.before_step = lambda job, count: None
    steer(store, jobs.resume, id)
    drain(store)
    assert (look(store, id).state, look(store, id).error) == ("done", None)
    assert counted(store, id) == [1, 2, 3]


def test_an_outage_is_no_fault_of_the_job(store, counting):
    store.settings.max_crashes = 1
    id = submit(store)

    def lose_storage(job, count):
        if len(counting.steps) == 2:
            raise Unavailable("The storage is not answering.")

    counting.before_step = lose_storage
    until(lambda: drain(store) or look(store, id).state != "running")
    assert look(store, id).state == "done"
    assert counted(store, id) == [1, 2, 3]


def test_a_step_commits_whole_or_not_at_all(store, counting, monkeypatch):
    id = submit(store)

    def spawn_then_refuse(session, job, records):
        experiments.create(session, "spawned")
        raise InputError("Refused.")

    monkeypatch.setattr(progress, "append", spawn_then_refuse)
    drain(store)
    job = look(store, id)
    assert (job.state, job.error, job.checkpoint, job.seq) == ("failed", "Refused.", None, 0)
    assert stored_files(store) == []
    with store.read() as session:
        assert session.scalar(select(func.count(Experiment.id))) == 1


@pytest.mark.parametrize(("act", "state"), [(jobs.pause, "paused"), (jobs.cancel, "cancelled")])
def test_stopping_a_job_discards_the_step_in_flight(store, counting, act, state):
    id = submit(store)

    def stop(job, count):
        if len(counting.steps) == 2:
            steer(store, act, id)

    counting.before_step = stop
    drain(store)
    assert (look(store, id).state, counted(store, id)) == (state, [1])
    steer(store, jobs.resume, id)
    drain(store)
    assert (look(store, id).state, counted(store, id)) == ("done", [1, 2, 3])


def test_deleting_a_running_job_leaves_nothing(store, counting):
    id = submit(store)
    counting.before_step = lambda job, count: count == 2 and jobs.delete(store, id)
    drain(store)
    assert len(counting.steps) == 2
    assert stored_files(store) == []


def test_a_stopping_worker_hands_its_job_back(store, counting):
    id, worker = submit(store), runner(store)
    counting.before_step = lambda job, count: worker.stopping.set()
    worker.work()
    assert (counted(store, id), look(store, id).crashes) == ([1], 0)
    assert claim(store).id == id


def test_steps_that_overlap_their_commits_stay_in_order_and_fenced(store, counting):
    counting.overlap = True
    id = submit(store, to=8)

    def pause(job, count):
        if len(counting.steps) == 4:
            until(lambda: counted(store, id) == [1, 2, 3])
            steer(store, jobs.pause, id)

    counting.before_step = pause
    drain(store)
    assert (look(store, id).state, counted(store, id)) == ("paused", [1, 2, 3])
    steer(store, jobs.resume, id)
    drain(store)
    assert (look(store, id).state, counted(store, id)) == ("done", list(range(1, 9)))
    assert len(stored_files(store)) == 2
