"""The held-out figure through the service: live, on curves, compared, and beside results that lack it."""

import numpy as np
import pytest

import dirichlens as dl
from tests.operations.make_release import Session
from tests.support.inline import drain
from tests.support.seed import add_representation, blobs

BRIEF = {"chains": 1, "sweeps": 24, "points": 200, "folds": 2}
X, LABELS = blobs()
BLURRED = X + 3 * np.random.default_rng(0).normal(size=X.shape)


@pytest.fixture
def user(store, api):
    return Session(store, api)


@pytest.fixture
def start(user):
    """Analyses layers of one experiment."""
    experiment = user.post("/experiments", {"name": "layers"})["id"]

    def start(values, condition="a", position=1, **options):
        layer = add_representation(
            user.store, values, LABELS, experiment_id=experiment, condition=condition, position=position
        )
        return user.post(
            "/analyses", {"representation_id": layer.id} | (options if "kind" in options else BRIEF | options)
        )["id"]

    start.plot = lambda name: user.client.get(f"/ui/experiments/{experiment}/{name}").json()
    start.experiment = experiment
    return start


def test_it_shows_before_the_chains_have_finished(user, start):
    id = user.advance(start(X, sweeps=10**5), 1)
    assert user.get(f"/analyses/{id}").json()["held_out_entropy"]["low"] > 0


def test_comparing_is_the_librarys(user, start):
    a, b, none = start(X), start(BLURRED, "b"), start(X, folds=0)
    drain(user.store)
    expected = dl.compare(*(dl.fit(values, **BRIEF) for values in (X, BLURRED)))
    assert expected.real
    assert user.get(f"/analyses/{a}/compare/{b}").json() == expected.model_dump()
    assert not user.get(f"/analyses/{a}/compare/{b}?paired=false&measure=ladder_tails").json()["paired"]
    refusal = user.client.get(f"/api/v1/analyses/{a}/compare/{none}")
    assert (refusal.status_code, "no held-out figure" in refusal.text) == (409, True)

    points = start.plot("difference?a=a&b=b")["data"][-1]
    assert (points["y"], points["meta"]["columns"]["low"]) == ([expected.mean], [pytest.approx(expected.low)])
    rungs = [trace["y"][0] for trace in start.plot("ladder?curve=b")["data"]]
    assert sum(rungs) == pytest.approx(user.get(f"/analyses/{b}").json()["held_out_entropy"]["mean"])


def test_curves_never_mix_the_fitted_figure_with_it(user, start):
    without = start(X, folds=0)
    drain(user.store)
    assert start.plot("curve")["layout"]["yaxis"]["title"]["text"].startswith("Fitted")
    assert "has no held-out figure" in user.client.get(f"/analyses/{without}").text

    ids = [start(BLURRED, position=position) for position in (2, 3)]
    drain(user.store)
    held = user.get(f"/analyses/{ids[0]}").json()["held_out_entropy"]["mean"]
    drawn = start.plot("curve")
    assert (drawn["data"][-1]["x"], drawn["data"][-1]["y"]) == ([2, 3], [held, held])
    assert "1 of these analyses has no held-out figure" in drawn["layout"]["meta"]["notices"][0]
    assert user.get(f"/experiments/{start.experiment}").json()["curve"] == {"a": [[2, held], [3, held]]}
    assert start.plot("difference")["data"][-1]["y"] == [0]


def test_a_rerun_keeps_a_stored_prior_until_it_is_asked_to_learn_one(user, start):
    id = start(X, prior={"kappa": 0.5})
    learned = user.post(f"/analyses/{id}/rerun", {"learn_prior": True})
    assert (learned["options"]["learn_prior"], learned["options"]["prior"]["kappa"]) == (True, 0.01)
    assert not user.post(f"/analyses/{learned['id']}/rerun", {"prior": {}})["options"]["learn_prior"]


def test_sensitivity_is_one_request_and_one_plot(user, start):
    id = start(X, kind="sensitivity", folds=2, dims=[2])
    drain(user.store)
    summary = user.get(f"/analyses/{id}").json()["summary"]
    assert summary == dl.fit_sensitivity(X, folds=2, dims=[2]).report.model_dump(mode="json")
    assert "Gain from doubling the rows" in user.client.get(f"/analyses/{id}").text
    assert user.client.get(f"/ui/analyses/{id}/panels/0").json()["data"][-1]["x"] == [12, 23, 45, 90]
    assert "held_out_entropy_low" in user.get(f"/analyses/{id}/export/sensitivity.csv").text


def test_a_full_run_that_was_cancelled_early_can_be_extended_and_then_rerun_as_quick(user, start):
    user.store.settings.step_seconds = 0.01
    id = user.advance(start(X, sweeps=600, warmup=None), 5)
    user.post(f"/analyses/{id}/cancel")
    drain(user.store)
    done = user.get(f"/analyses/{id}").json()["completed"]
    user.post(f"/analyses/{id}/extend", {"sweeps": 10})
    drain(user.store)
    ended = user.get(f"/analyses/{id}").json()
    assert (ended["state"], ended["summary"]["sweeps"]) == ("done", done + 10)
    assert done <= ended["summary"]["warmup"] == ended["options"]["warmup"] < done + 10
    again = user.post(f"/analyses/{id}/rerun", {"preset": "quick"})["options"]
    assert (again["sweeps"], again["warmup"]) == (20, None)


def test_a_run_that_is_cancelled_in_its_folds_keeps_their_score(user, start):
    user.store.settings.step_seconds, id = 1e-6, start(X)
    for _ in range(4):
        user.step()
    user.post(f"/analyses/{id}/cancel")
    drain(user.store)
    assert user.get(f"/analyses/{id}").json()["summary"]["held_out_entropy"]["mean"] > 0
    for file in user.get(f"/analyses/{id}/export").json()["files"]:
        assert user.get(f"/analyses/{id}/export/{file}").content
    assert user.client.get(f"/analyses/{id}").is_success
    user.post(f"/analyses/{id}/resume")
    drain(user.store)
    resumed, whole = (
        user.get(f"/analyses/{id}/trace").json(),
        dl.fit(X, **user.get(f"/analyses/{id}").json()["options"]),
    )
    assert resumed["log_joint"] == whole.trace["log_joint"].tolist()
