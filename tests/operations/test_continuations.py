"""Unfinished work of any release goes on as that release would have gone on. See make_continuation.py."""

import json
import shutil

import numpy as np
import pytest

import dirichlens as dl
import dirichlens_torch as dt
from tests.library.twin import Twin
from tests.operations.make_continuation import CONTINUATIONS, finish, fit_of, outcome, traces, user_of


@pytest.fixture(params=sorted(CONTINUATIONS.glob("*.zip")), ids=lambda path: path.stem)
def expected(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return json.loads((tmp_path / "expected.json").read_text())


@pytest.fixture
def user(expected, tmp_path):
    with user_of(tmp_path / "data", tmp_path / "hub") as user:
        yield user


def assert_same(found, expected, name):
    for quantity, values in expected.items():
        np.testing.assert_allclose(found[quantity], values, rtol=1e-6, err_msg=f"{name}: {quantity}")


def assert_same_outcomes(user, experiment, outcomes, folder):
    jobs = finish(user, experiment)
    assert jobs.keys() == outcomes.keys() != set()
    for name, job in jobs.items():
        assert_same(outcome(user, job, folder), outcomes[name], name)


def test_there_is_a_continuation_to_test():
    assert (CONTINUATIONS / "0.1.0.zip").exists()


@pytest.mark.parametrize("part", ["analyses", "pretrained"])
def test_paused_work_ends_with_the_same_draws(expected, user, part, tmp_path):
    assert_same_outcomes(user, expected["experiments"][part], expected["outcomes"][part], tmp_path)


def test_archived_analyses_end_with_the_same_draws(expected, tmp_path):
    with user_of(tmp_path / "elsewhere", tmp_path / "hub") as user:
        imported = user.post("/experiments/import", files={"file": (tmp_path / "analyses.zip").read_bytes()})
        assert_same_outcomes(user, imported["id"], expected["outcomes"]["analyses"], tmp_path)


@pytest.mark.parametrize("part", ["cnn", "vae", "pooling"])
def test_a_study_that_has_yet_to_analyse_does_so_under_the_fixed_prior(expected, user, part, tmp_path):
    """Draws are not compared: training, and a search among eight units, follow a processor's last bits."""
    jobs = finish(user, expected["experiments"][part])
    assert len(jobs) == (2 if part == "pooling" else 1)
    for job in jobs.values():
        fit = fit_of(user, job, tmp_path)
        twin, sweep = Twin(fit.prepared.values), fit.draw_sweeps[-1]
        for chain, labels in enumerate(fit.partitions[:, -1]):
            log_joint = twin.log_joint(labels, fit.trace["alpha"][chain, sweep])
            assert fit.trace["log_joint"][chain, sweep] == pytest.approx(log_joint)


def test_a_chain_resumes_with_the_same_draws(expected, tmp_path):
    chain = dl.Chain.resume(np.load(tmp_path / "values.npy"), (tmp_path / "chain.bin").read_bytes()).step(5)
    assert_same({name: getattr(chain, name) for name in expected["chain"]}, expected["chain"], "chain")


def test_a_saved_fit_scores_and_extends_as_it_did(expected, tmp_path):
    fit = dl.load(tmp_path / "fit.npz")
    assert fit.label_names == expected["fit"]["label_names"]
    assert fit.score_samples(np.load(tmp_path / "values.npy")[:5]) == pytest.approx(expected["fit"]["scores"])
    fit.save(tmp_path / "again.npz")
    for each in (fit, dl.load(tmp_path / "again.npz")):
        assert_same(traces(each.extend(5)), expected["extended"], "extended")


def test_a_saved_fit_of_two_views_loads(expected, tmp_path):
    assert dl.load(tmp_path / "shared.npz").relevance.tolist() == expected["relevance"]


def test_a_study_finds_its_networks_in_its_folder(expected, tmp_path):
    folder, study = tmp_path / "study", expected["study"]
    networks = set(folder.iterdir())
    result = dt.run_study(dt.CnnStudy(**study["settings"]), folder=folder, progress=False)
    assert set(folder.iterdir()) == networks
    assert result.training == study["training"]
    assert len(result.fits) == 1
