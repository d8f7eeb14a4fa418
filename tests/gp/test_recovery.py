"""One short restart on each known structure. `benchmarks.gp_recovery` runs the defaults on many seeds."""

import numpy as np
import pytest

from dirichlens_torch import fit_latent_gp, fit_unit_groups
from tests.gp import problems

SHORT = {"latent_dims": 6, "restarts": 1, "steps": 250, "inducing": 30}


def test_three_dimensions_are_found_behind_twenty_columns():
    values = problems.three_latents(0)
    fit = fit_latent_gp(values, **SHORT)
    assert fit.in_use.tolist() == [[True] * 3 + [False] * 3]
    assert fit.latent_variance[:, :3].mean() < 0.1
    assert fit.latent_variance[:, 3:].mean() == pytest.approx(1, abs=0.05)
    noise = 0.1 / np.sqrt(values.var(axis=0).mean())
    assert fit.report.views[0].reconstruction_error == pytest.approx(noise, rel=0.2)


def test_one_shared_and_two_private_dimensions_are_found():
    fit = fit_latent_gp(problems.two_views(0), **SHORT)
    assert problems.sharing(fit) == (1, 1, 1)
    assert fit.relevance.max(axis=1).tolist() == [1, 1]


def test_the_four_groups_are_found_whatever_each_units_scale():
    values = problems.four_groups(0, equal_noise=True) * np.random.default_rng(0).lognormal(size=60)
    assert problems.rand_index(fit_unit_groups(values, restarts=1, steps=250)) >= 0.9


def test_rows_outside_the_search_find_their_places():
    values = problems.three_latents(0, rows=1500)
    fit = fit_latent_gp(values, **SHORT | {"steps": 350, "batch": 256})
    assert fit.in_use.sum() == 3
    assert fit.report.views[0].reconstruction_error < 1.1 * 0.1 / np.sqrt(values.var(axis=0).mean())


def test_a_plane_without_noise_has_two_dimensions():
    random = np.random.default_rng(0)
    values = random.normal(size=(60, 2)) @ random.normal(size=(2, 8))
    assert fit_latent_gp(values, **SHORT | {"inducing": 12}).in_use.sum() == 2


def test_noise_has_none():
    fit = fit_latent_gp(
        np.random.default_rng(0).normal(size=(100, 8)), **SHORT | {"inducing": 12, "steps": 350}
    )
    assert fit.report.effective_dimension.mean == 0
    assert "No latent dimension is in use" in fit.notices[0]
