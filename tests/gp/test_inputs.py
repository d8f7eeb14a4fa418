"""What the models accept, what they refuse, and what a result holds."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.decomposition import PCA

import dirichlens as dl
from dirichlens.gp.inputs import prepare_views
from dirichlens.gp.results import LatentFit, UnitGroups
from dirichlens.steps import GivenInput
from dirichlens_torch import fit_latent_gp, fit_unit_groups
from tests.gp.problems import three_latents, two_views

QUICK = {"latent_dims": 3, "inducing": 8, "restarts": 2, "steps": 4}
Y = three_latents(0, rows=40, columns=6)
LABELS = np.arange(40) % 4


def with_nan():
    values = Y.copy()
    values[7, 2] = np.nan
    return values


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([Y, Y[:30]], "rows do not match: view 0 has 40 and view 1 has 30"),
        (
            [dl.Representation("early", Y, LABELS), dl.Representation("late", Y[::-1], LABELS[::-1])],
            r"row 0 \(counting from 0\) is labelled 0 in early and 3 in late",
        ),
        ([Y, dl.Representation("pooled", Y, view="neurons")], "rows of pooled are neurons"),
        ({"a": Y, "b": with_nan()}, "NaN in b at row 7, column 2"),
        ({"a": Y, "b": np.ones((40, 3))}, "b: Every column is constant"),
        (Y[:9], "At least 10 rows"),
        ([], "at least one matrix"),
    ],
)
def test_views_that_cannot_be_fitted_are_refused_with_the_cause(given, cause):
    with pytest.raises(dl.InputError, match=cause):
        fit_latent_gp(given)


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        (Y[:, :1], {}, "From 2 to 4,096 units"),
        (dl.Representation("pooled", Y, view="neurons"), {}, "use the example view"),
        (Y, {"truncation": 0}, "truncation"),
        (Y, {"dims": 3}, "dims: Extra"),
    ],
)
def test_units_that_cannot_be_grouped_are_refused_with_the_cause(given, options, cause):
    with pytest.raises(dl.InputError, match=cause):
        fit_unit_groups(given, **options)


@pytest.mark.parametrize(
    "values",
    [Y[:10], Y[:, 0], np.repeat(Y[:2], 20, axis=0), np.r_[Y, Y + 1e3], np.r_[Y, Y[:1] * 1e9], Y.tolist()],
    ids=["ten rows", "one column", "two distinct rows", "far clusters", "an outlier", "nested lists"],
)
@pytest.mark.filterwarnings("error")
def test_awkward_data_gives_a_finite_fit(values):
    fit = fit_latent_gp(values, steps=4, restarts=2)
    assert fit.relevance.shape == (1, 10)
    assert fit.relevance.max() == 1
    assert np.isfinite([*fit.report.bound, *fit.latent_mean.ravel()]).all()


def test_units_and_offsets_do_not_matter():
    plain, moved = (fit_latent_gp(values, **QUICK) for values in (Y, 1e-6 * Y + 3e-6))
    np.testing.assert_allclose(moved.latent_mean, plain.latent_mean, atol=1e-5)
    plain, moved = (fit_unit_groups(values, **QUICK) for values in (Y, Y * np.geomspace(1e-3, 1e3, 6) + 1))
    np.testing.assert_allclose(moved.report.bound, plain.report.bound, atol=1e-5)


def test_wide_data_is_reduced_and_left_unchanged():
    wide = np.c_[three_latents(0, rows=40, columns=30), np.ones(40)].astype(np.float32)
    wide.flags.writeable = False
    fit = fit_latent_gp(wide, **QUICK)
    assert fit.report.dims == 10
    assert [notice.split()[0] for notice in fit.notices] == ["Dropped", "Reduced"]


def test_the_linear_references_match_their_definitions():
    first, second = two_views(0, rows=12)
    for columns in (4, 15):
        inputs = prepare_views(
            [GivenInput("a", first[:, :columns]), GivenInput("b", second[:, :columns])], "auto"
        )
        variances = PCA().fit(first[:, :columns]).explained_variance_
        assert inputs.participation_ratios[0] == pytest.approx(variances.sum() ** 2 / (variances**2).sum())
        centring = np.eye(12) - 1 / 12
        a, b = (centring @ each[:, :columns] @ each[:, :columns].T @ centring for each in (first, second))
        assert inputs.cka == pytest.approx([np.trace(a @ b) / np.sqrt(np.trace(a @ a) * np.trace(b @ b))])


def test_a_dead_unit_keeps_its_column_and_joins_no_group():
    fit = fit_unit_groups(np.insert(Y, 2, 0, axis=1), **QUICK)
    assert fit.groups.tolist() == [0, 0, -1, 0, 0, 0, 0]
    assert fit.relevance.max(axis=1).tolist() == [1, 1, 0, 1, 1, 1, 1]
    assert "constant column 2" in fit.notices[0]
    assert fit.tables()["groups"]["group"].tolist() == fit.groups.tolist()
    assert UnitGroups.from_bytes(fit.to_bytes()).report == fit.report


def test_a_saved_fit_opens_without_torch(tmp_path):
    fit = fit_latent_gp({"early": Y, "late": Y**2}, labels=LABELS.astype(str), **QUICK)
    fit.save(tmp_path / "fit.npz")
    opened = dl.load(tmp_path / "fit.npz")
    assert isinstance(opened, LatentFit)
    assert (opened.report, opened.options) == (fit.report, fit.options)
    np.testing.assert_array_equal(opened.user_labels, LABELS.astype(str))
    assert opened.tables()["latents"].equals(fit.tables()["latents"])
    assert opened.tables()["relevance"]["view"].tolist() == ["early"] * 3 + ["late"] * 3
    script = (
        "import sys, dirichlens; dirichlens.load(sys.argv[1]).relevance; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "fit.npz"], check=False).returncode == 0
