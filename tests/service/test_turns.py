"""Who runs when, and on what."""

import dataclasses
from contextlib import closing
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from dirichlens.errors import InputError
from dirichlens_backend.app import create_app
from dirichlens_backend.supervisor import WorkerPlan, plan_workers
from dirichlens_store import curves, jobs, leases
from dirichlens_store.settings import Settings
from dirichlens_store.store import Store
from dirichlens_worker import loaded_job, turn_timer
from dirichlens_worker.identity import Identity
from dirichlens_worker.runner import Runner
from tests.service.counting import counted, look, new_experiment, steer, submit
from tests.support.inline import drain, runner
from tests.support.seed import add_representation, blobs


@pytest.fixture
def store(either_store):
    return either_store


def test_the_jobs_of_an_experiment_advance_together(store, counting):
    study = new_experiment(store)
    for tag in "abc":
        submit(store, tag=tag, experiment_id=study, memory=1)
    drain(store)
    assert "".join(counting.steps) == "abcabcabc"
    assert len(counting.starts) == 3, "each stays in memory between its turns"


def test_a_small_analysis_gets_half_the_turns_behind_a_large_study(store, counting):
    study = new_experiment(store)
    for _ in range(15):
        submit(store, to=2, tag="S", experiment_id=study)
    counting.before_step = lambda job, count: len(counting.steps) == 5 and submit(store, tag="x")
    drain(store)
    assert "".join(counting.steps[5:11]) == "xSxSxS"


def test_a_new_job_in_a_running_study_gets_its_first_turn_promptly(store, counting):
    study = new_experiment(store)
    for _ in range(8):
        submit(store, tag="S", experiment_id=study)
    counting.before_step = lambda job, count: len(counting.steps) == 9 and submit(store, 1, "x", study)
    drain(store)
    assert counting.steps.index("x") == 9


def test_every_layer_has_a_point_before_any_has_a_second_turn(tmp_path, monkeypatch):
    """Although setting up outlasts a turn, and reports are so dear that they are made seldom."""
    settings = Settings(data_dir=tmp_path, threads=1, turn_seconds=0, step_seconds=0.001)
    monkeypatch.setattr(loaded_job, "_REPORTING_SHARE", 1e-9)
    with closing(Store.open(settings)) as store, TestClient(create_app(store), "http://127.0.0.1") as api:
        study, worker, claim, points = new_experiment(store), runner(store), leases.claim, []
        for position in range(7):
            layer = add_representation(store, blobs()[0], experiment_id=study, position=position)
            options = {"representation_id": layer.id, "sweeps": 10**4, "chains": 1, "folds": 2}
            api.post("/api/v1/analyses", json=options).raise_for_status()

        def count_points(session, *arguments):
            points.append(sum("held_out_entropy" in each.measures for each in curves.points(session, study)))
            return claim(session, *arguments) if len(points) <= 7 else None

        monkeypatch.setattr(leases, "claim", count_points)
        worker.work()
    assert points == [0, 1, 2, 3, 4, 5, 6, 7]


def test_a_job_that_is_dear_to_restore_keeps_its_worker_longer_except_from_a_newcomer(monkeypatch):
    clock = iter([0, 2, 2, 11])
    monkeypatch.setattr(turn_timer, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    turn = turn_timer.TurnTimer(Settings(turn_seconds=1), restoring=3)
    assert [turn.turn_is_over(newcomer=new) for new in (True, False, False)] == [True, False, True]


def test_steps_grow_only_when_commits_stay_dear():
    turn, lengths = turn_timer.TurnTimer(Settings(step_seconds=0.2), restoring=0), []
    for cost in (0.14, 0.001, 0.14, 0.14, 0.14):
        turn.note_commit(cost)
        lengths.append(turn.step_seconds)
    assert lengths == pytest.approx([0.2, 0.2, 0.2, 0.2, 2])


def test_a_worker_on_both_queues_starves_neither(store, counting):
    submit(store, to=10, tag="c")
    counting.before_step = lambda job, count: len(counting.steps) == 6 and submit(store, tag="g", queue="gpu")
    drain(store)
    assert "".join(counting.steps[6:]) in ("gcgcgcc", "cgcgcgc")


def test_a_job_kept_in_memory_is_rebuilt_when_another_worker_has_moved_it_on(store, counting):
    first, second = submit(store, tag="a", memory=1), submit(store, tag="b", memory=1)
    other = runner(store)

    def step_in(job, count):
        if len(counting.steps) == 2:
            other.work()
        elif len(counting.steps) == 3:
            other.stopping.set()

    counting.before_step = step_in
    drain(store)
    assert counted(store, first) == counted(store, second) == [1, 2, 3]


def test_a_job_waits_until_its_prerequisites_have_ended_in_any_way(store, counting):
    earlier = [submit(store, tag=tag) for tag in ("done", "failed", "cancelled")]
    last = submit(store, tag="last", after=earlier)

    def fail(job, count):
        if job.id == earlier[1]:
            raise InputError("No.")

    counting.before_step = fail
    steer(store, jobs.pause, earlier[2])
    drain(store)
    assert "last" not in counting.steps
    steer(store, jobs.cancel, earlier[2])
    drain(store)
    assert look(store, last).state == "done"
    assert [task.options["tag"] for task in counting.starts[-1].earlier] == ["done"]


def test_a_worker_takes_only_its_queues_and_what_fits(store, counting):
    submit(store, to=1, tag="gpu", queue="gpu")
    submit(store, to=1, tag="large", memory=2000)
    submit(store, to=1, tag="small", memory=500)
    Runner(store, dataclasses.replace(Identity.here(store.settings, ["cpu"]), memory=1000)).work()
    assert counting.steps == ["small"]


@pytest.mark.parametrize(
    ("asked", "alone", "shared"), [("", 8, 4), ("1", 1, 1), ("6,2", 6, 4), ("64", 8, 4), ("0", 8, 4)]
)
def test_busy_workers_on_one_machine_divide_its_cores(store, counting, monkeypatch, asked, alone, shared):
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    for module in ("dirichlens.resources", "dirichlens_worker.identity"):
        monkeypatch.setattr(f"{module}.usable_cores", lambda: 8)

    def worker(**changes):
        identity = dataclasses.replace(Identity.here(store.settings, ["cpu"]), **changes)
        with store.write() as session:
            identity.report(session)
        return Runner(store, identity)

    first, neighbour, remote, threads = worker(), worker(), worker(machine="another"), {}

    def note(job, count):
        threads[job.options["tag"]] = job.threads
        if following := {"first": ("neighbour", neighbour), "neighbour": ("remote", remote)}.get(
            job.options["tag"]
        ):
            submit(store, to=1, tag=following[0])
            following[1].work()

    submit(store, to=1, tag="first")
    counting.before_step = note
    first.work()
    assert threads == {"first": alone, "neighbour": shared, "remote": alone}


@pytest.mark.parametrize(
    ("queues", "count", "gpus", "expected"),
    [
        (["cpu", "gpu"], 2, [], [WorkerPlan(("cpu", "gpu"))] * 2),
        (
            ["cpu", "gpu"],
            3,
            ["0"],
            [WorkerPlan(("cpu", "gpu"), "0"), WorkerPlan(("cpu",)), WorkerPlan(("cpu",))],
        ),
        (["gpu"], 5, ["0", "1"], [WorkerPlan(("gpu",), "0"), WorkerPlan(("gpu",), "1")]),
        (["cpu"], 1, ["0", "1"], [WorkerPlan(("cpu",))]),
        (["cpu", "gpu"], 0, ["0"], []),
    ],
)
def test_each_gpu_gets_one_worker(queues, count, gpus, expected):
    assert plan_workers(queues, count, gpus) == expected
