"""Slices, threads, interruptions and verdicts."""

import math
import signal

import numpy as np
import pytest
import torch

from dirichlens import InputError
from dirichlens.gp.inputs import Views, prepare_units, prepare_views
from dirichlens.gp.latent_report import latent_report
from dirichlens.gp.options import GroupOptions, LatentOptions
from dirichlens.gp.verdict import RestartState, still_climbing
from dirichlens.steps import GivenInput
from dirichlens_torch import fit_latent_gp
from dirichlens_torch.gp import run as runs
from dirichlens_torch.gp.groups import GroupsRun
from dirichlens_torch.gp.latent import LatentRun
from tests.gp.problems import three_latents, two_views

SMALL = {"latent_dims": 3, "inducing": 8, "restarts": 1}


def views(*matrices):
    return prepare_views([GivenInput("view", matrix) for matrix in matrices], "auto")


CASES = {
    "two views": lambda: (
        LatentRun,
        views(*two_views(0, rows=40)),
        LatentOptions(**SMALL, steps=20),
        [0, 1, 7],
    ),
    # Cuts in the search, at its end, while the other rows settle, and among the running means.
    "minibatches": lambda: (
        LatentRun,
        views(three_latents(0, rows=600)),
        LatentOptions(**SMALL, steps=275, batch=200),
        [5, 250, 253, 268],
    ),
    # Cuts just before the components are broken up, while they are held or close, and after the search.
    "groups": lambda: (
        GroupsRun,
        prepare_units(GivenInput("layer", np.hstack(two_views(0, rows=70)))),
        GroupOptions(**SMALL, steps=262, batch=40, truncation=6),
        [40, 45, 50, 77, 157, 257],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_run_that_is_resumed_and_extended_equals_an_uninterrupted_one(case):
    kind, inputs, options, cuts = CASES[case]()
    whole = kind(inputs, options)
    whole.advance(math.inf)

    checkpoint = None
    for cut in [*cuts, options.steps]:
        part = kind(
            Views.from_bytes(inputs.to_bytes()), options.model_copy(update={"steps": cut}), checkpoint
        )
        part.advance(math.inf)
        result = part.result() if cut else None
        checkpoint = part.checkpoint()
    assert result.to_bytes() == whole.result().to_bytes()


def test_the_seed_decides_the_result_and_threads_do_not(monkeypatch):
    monkeypatch.setattr(runs, "_THREADED_WORK", 0)
    values, options = three_latents(0, rows=40), SMALL | {"restarts": 3, "steps": 8}
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    alone, threaded = (fit_latent_gp(values, threads=count, **options) for count in (1, 2))
    assert alone.to_bytes() == threaded.to_bytes()
    assert len(set(alone.report.bound)) == 3
    assert fit_latent_gp(values, seed=1, **options).report.bound != alone.report.bound
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_fits_where_the_caller_has_turned_gradients_off(mode):
    with mode():
        fit = fit_latent_gp(torch.from_numpy(three_latents(0, rows=40)), **SMALL, steps=8)
    assert fit.trace["bound"][0, -1] > fit.trace["bound"][0, 0]


def test_ctrl_c_returns_the_fit_so_far(monkeypatch):
    def step(restart, turn, real=runs._step):
        if turn.step == 6:
            signal.raise_signal(signal.SIGINT)
        return real(restart, turn)

    monkeypatch.setattr(runs, "_step", step)
    fit = fit_latent_gp(three_latents(0, rows=40), **SMALL, steps=10_000)
    assert 6 < fit.report.steps == fit.trace["bound"].shape[1] < 10_000
    assert fit.verdict == "too_short"
    assert f"Interrupted after {fit.report.steps} of 10000 steps." in fit.notices


def test_a_failed_factorisation_says_where_and_why():
    run = LatentRun(views(three_latents(0, rows=40)), LatentOptions(**SMALL | {"restarts": 2}))
    run.advance(0)
    run.restarts[1].mapping.inducing.data[0] = np.nan
    with pytest.raises(
        InputError, match=r"At step 2 of restart 2, the inducing points' covariance .* diverged"
    ):
        run.advance(0)


THREE, FIVE = [1, 0.8, 0.6, 0, 0, 0], [1, 0.8, 0.6, 0.4, 0.3, 0]


@pytest.mark.parametrize(
    ("weights", "verdict", "advice"),
    [
        ([THREE, THREE[::-1], THREE], "converged", "all 3 restarts agree"),
        ([FIVE, THREE, THREE], "stable", "2 of 3 restarts agree"),
        ([FIVE, FIVE, THREE], "disagree", "no other found the same"),
        ([THREE], "too_short", "one restart"),
    ],
)
def test_the_verdict_compares_each_restart_with_the_best(weights, verdict, advice):
    outcomes = [
        RestartState(bound, np.array([each]), np.zeros(1), np.zeros(6)) for bound, each in enumerate(weights)
    ]
    report = latent_report(views(three_latents(0, rows=40)), outcomes, steps=500, climbing=False)
    assert (report.verdict, report.best, report.views[0].in_use) == (verdict, len(weights) - 1, [0, 1, 2])
    assert advice in report.advice


def test_restarts_that_share_different_dimensions_disagree():
    sharing, apart = [[1, 1, 0, 0], [1, 0, 1, 0]], [[1, 1, 0, 0], [0, 0, 1, 1]]
    outcomes = [RestartState(0, np.array(each, float), np.zeros(2), np.zeros(4)) for each in (apart, sharing)]
    report = latent_report(views(*two_views(0, rows=40)), outcomes, steps=500, climbing=False)
    assert report.verdict == "disagree"
    assert report.pairs[0].overlap.per_restart == pytest.approx([0, 0.5])
    assert any("share no dimension" in notice for notice in report.notices)


def test_a_rising_bound_is_told_from_the_noise_of_minibatches():
    level = np.tile([3.0, -1, -2], 80)
    assert not still_climbing(level, columns=10, batches=3)
    assert still_climbing(level + np.arange(240) / 200, columns=10, batches=3)
    assert still_climbing(level[:30], columns=10, batches=3)
