"""Unfinished work of any release keeps what it had, and goes on to a valid result. See make_continuation.py.

Later draws are not compared: a seed gives the same draws within one version only.
"""

import json
import shutil

import numpy as np
import pytest

import dirichlens as dl
import dirichlens_torch as dt
from tests.library.twin import Twin
from tests.operations.make_continuation import CONTINUATIONS, finish, fit_of, user_of

BEFORE_0_3 = ("0.1.0", "0.2.0")


@pytest.fixture(params=sorted(CONTINUATIONS.glob("*.zip")), ids=lambda path: path.stem)
def expected(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return json.loads((tmp_path / "expected.json").read_text()) | {"release": request.param.stem}


@pytest.fixture
def user(expected, tmp_path):
    with user_of(tmp_path / "data", tmp_path / "hub") as user:
        yield user


def stored_sweeps(user, experiment):
    jobs = user.get(f"/jobs?experiment_id={experiment}&kind=mixture").json()["items"]
    return {job["name"]: user.get(f"/analyses/{job['id']}/trace").json()["log_joint"] for job in jobs}


def assert_valid(fit):
    """Its last log joint is that of its last partition, by the slow twin where that knows the prior."""
    assert fit.report.sweeps == fit.options.sweeps
    assert fit.warmup == fit.options.warmup_sweeps
    assert np.isfinite(fit.trace["log_joint"]).all()
    options = fit.options
    if options.learn_prior or options.prior != dl.Prior() or options.preset == "paper":
        return
    twin, sweep = Twin(fit.prepared.values), fit.draw_sweeps[-1]
    for chain, labels in enumerate(fit.partitions[:, -1]):
        log_joint = twin.log_joint(labels, fit.trace["alpha"][chain, sweep])
        assert fit.trace["log_joint"][chain, sweep] == pytest.approx(log_joint)


def assert_goes_on(user, experiment, folder):
    """Gives the results of its analyses, by name."""
    before, results = stored_sweeps(user, experiment), {}
    for name, job in finish(user, experiment).items():
        result = results[name] = fit_of(user, job, folder)
        for fit in getattr(result, "fits", {name: result}).values():
            assert_valid(fit)
        for chain, earlier in enumerate(before.get(name, ())):
            assert result.trace["log_joint"][chain, : len(earlier)].tolist() == earlier
    return results


def test_there_is_a_continuation_to_test():
    assert (CONTINUATIONS / "0.1.0.zip").exists()


@pytest.mark.parametrize("part", ["analyses", "pretrained"])
def test_paused_work_keeps_its_sweeps_and_ends_well(expected, user, part, tmp_path):
    assert assert_goes_on(user, expected["experiments"][part], tmp_path).keys() == set(
        expected["outcomes"][part]
    )


def test_archived_analyses_do_too(expected, tmp_path):
    with user_of(tmp_path / "elsewhere", tmp_path / "hub") as user:
        imported = user.post("/experiments/import", files={"file": (tmp_path / "analyses.zip").read_bytes()})
        assert any(map(np.size, stored_sweeps(user, imported["id"]).values()))
        assert assert_goes_on(user, imported["id"], tmp_path).keys() == set(expected["outcomes"]["analyses"])


@pytest.mark.parametrize("part", ["cnn", "vae", "pooling"])
def test_a_study_that_has_yet_to_analyse_does_so_under_the_fixed_prior(expected, user, part, tmp_path):
    fits = assert_goes_on(user, expected["experiments"][part], tmp_path).values()
    count = 2 if part == "pooling" else 1
    # Studies of layers have had controls since 0.3.0. One that was stored before gains none.
    count *= 3 if part != "vae" and expected["release"] not in BEFORE_0_3 else 1
    assert [fit.options.learn_prior for fit in fits] == [False] * count


@pytest.mark.usefixtures("expected")
def test_a_chain_resumes_from_its_state(tmp_path):
    values = np.load(tmp_path / "values.npy")
    chain = dl.Chain.resume(values, (tmp_path / "chain.bin").read_bytes())
    assert chain.sweeps == 3
    assert chain.step(5).log_joint == pytest.approx(Twin(values).log_joint(chain.labels, chain.alpha))


def test_a_saved_fit_scores_as_it_did_and_can_be_extended(expected, tmp_path):
    fit, values = dl.load(tmp_path / "fit.npz"), np.load(tmp_path / "values.npy")
    assert fit.label_names == expected["fit"]["label_names"]
    assert fit.score_samples(values[:5]) == pytest.approx(expected["fit"]["scores"])
    assert 0.1 < np.median(fit.novelty(values)) < 3
    fit.save(tmp_path / "again.npz")
    for each in (fit, dl.load(tmp_path / "again.npz")):
        assert_valid(longer := each.extend(5))
        assert longer.held_out_entropy == fit.held_out_entropy
        np.testing.assert_array_equal(longer.trace["log_joint"][:, :-5], fit.trace["log_joint"])


@pytest.mark.usefixtures("expected")
def test_a_saved_fit_claims_only_what_was_done(tmp_path):
    fit = dl.load(tmp_path / "fit.npz")
    assert bool(fit.options.folds) == bool(fit.held_out_entropy)
    assert fit.options.describe == ("participation_ratio" in fit.report.measures)


def test_a_saved_fit_of_two_views_loads(expected, tmp_path):
    assert dl.load(tmp_path / "shared.npz").relevance.tolist() == expected["relevance"]


def test_a_study_finds_its_networks_in_its_folder(expected, tmp_path):
    folder, study = tmp_path / "study", expected["study"]
    networks = set(folder.iterdir())
    result = dt.run_study(dt.CnnStudy(**study["settings"]), folder=folder, progress=False)
    assert set(folder.iterdir()) == networks
    assert result.training == study["training"]
    assert len(result.fits) == 1


@pytest.mark.parametrize("release", BEFORE_0_3)
def test_an_old_fit_shares_no_curve_with_a_new_one_and_its_settings_give_a_new_one(release, tmp_path):
    shutil.unpack_archive(CONTINUATIONS / f"{release}.zip", tmp_path)
    old = dl.load(tmp_path / "fit.npz")
    new = dl.fit(np.load(tmp_path / "values.npy"), **old.options.model_dump())
    assert (old.options.resolution, old.coarse_entropy, new.options.resolution) == (None, None, 0.05)
    drawn = dl.figures.curve_figure({"layers": [old, new]}, measure="relative_entropy")
    assert len({trace.name for trace in drawn.data if trace.name}) == 2
    if old.held_out_entropy:
        assert not dl.compare(old, new).comparable
