import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dirichlens as dl
from dirichlens.studies.plan import cnn_groups, job_count, vae_networks
from dirichlens_torch import CnnStudy, VaeStudy, run_study, studies
from dirichlens_torch.cnn.neurons import pool_units
from dirichlens_torch.training import NetworkTraining
from dirichlens_torch.vae.grids import grid_codes
from tests.networks.files import pets, write

TINY = {"train_examples": 64, "probe_examples": 40, "batch_size": 32, "epochs": 2}
BRIEF = {"chains": 1, "sweeps": 4, "points": 100}


def test_the_paper_presets_are_the_papers_recipes():
    cnn, vae = CnnStudy(preset="paper", analysis={"chains": 2}), VaeStudy(preset="paper")
    recipe = (cnn.epochs, cnn.batch_size, cnn.learning_rate, cnn.momentum, cnn.weight_decay, cnn.dropout)
    assert recipe == (60, 512, 0.01, 0.9, 1e-6, 0.2)
    assert (cnn.analysis.chains, cnn.analysis.centre) == (2, False)
    groups = cnn_groups(cnn)
    assert [len(group) for group in groups] == [50] * 48
    dims = [groups[-1][0].pooled_points(cnn, layer, 60)[0].options.dims for layer in range(1, 9)]
    assert dims == [10, 30, 40, 60, 75, 81, 72, 70]
    assert job_count(cnn) == 7 * (400 + 8) + (6 * 2 + 1) * (5 * 11 + 3 * 8)
    assert (len(vae_networks(vae)), vae.latent_dims, vae.batch_size, vae.analysis.dims) == (15, 64, 64, None)


def test_one_analysis_setting_leaves_the_studys_dimensions_alone():
    assert VaeStudy(analysis={"sweeps": 9}).analysis.dims is None
    assert CnnStudy(analysis=dl.FitOptions(sweeps=9)).analysis.rotate


def test_pooling_makes_a_row_of_each_unit_of_each_copy():
    first, third = np.arange(6).reshape(3, 2), -np.arange(6).reshape(3, 2)
    rows, labels = pool_units({1: lambda: first, 3: lambda: third})
    assert rows.tolist() == [[0, 2, 4], [1, 3, 5], [0, -2, -4], [-1, -3, -5]]
    assert labels.tolist() == ["copy 1", "copy 1", "copy 3", "copy 3"]


def test_a_cnn_study_over_epochs_in_both_views():
    settings = {
        "architectures": ["8x16"],
        "conditions": ["augmented+dropout"],
        "copies": 2,
        "example_copies": 1,
        "controls": (),
        "neuron_folds": ["copies"],
    }
    settings |= {"views": ["examples", "neurons"], "layers": [8], "snapshots": [0], "against": "epoch"}
    result = run_study(CnnStudy(**TINY, **settings, analysis=BRIEF), progress=False)
    table, drawn = result.table(), result.figure("relative_entropy", view="neurons")
    assert (drawn.layout.xaxis.title.text, list(drawn.data[-1].y)) == (
        "Epoch",
        table.relative_entropy[2:].tolist(),
    )
    assert set(table.condition) == {"augmented + dropout, layer 8"}
    assert table[["view", "position", "rows"]].values.tolist() == [
        ["examples", 0, 40],
        ["examples", 2, 40],
        ["neurons", 0, 32],
        ["neurons", 2, 32],
    ]


def test_an_interrupted_study_goes_on_from_its_folder_and_other_settings_do_not(tmp_path, monkeypatch):
    study = VaeStudy(**TINY, width=4, latent_dims=3, betas=[1], mmd_betas=[], analysis=BRIEF)
    expected, steps, learn = run_study(study, progress=False), [], NetworkTraining._learn

    def interrupted_once(self, rows):
        steps.append(self.step)
        if steps == [0, 1, 2]:
            raise KeyboardInterrupt
        learn(self, rows)

    monkeypatch.setattr(NetworkTraining, "_learn", interrupted_once)
    monkeypatch.setattr(studies, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    with pytest.raises(KeyboardInterrupt):
        run_study(study, folder=tmp_path, progress=False)
    resumed = run_study(study, folder=tmp_path, progress=False)

    assert steps == [0, 1, 2, 2, 3]
    assert resumed.training == expected.training
    assert_array_equal(*(result.fits["beta-VAE, beta 1"].prepared.values for result in (resumed, expected)))
    run_study(
        study.model_copy(update={"analysis": dl.FitOptions(**BRIEF, seed=1)}), folder=tmp_path, progress=False
    )
    assert len(steps) == 5
    run_study(study.model_copy(update={"learning_rate": 0.1}), folder=tmp_path, progress=False)
    assert len(steps) == 9


def test_a_folder_that_release_0_1_0_left_goes_on(tmp_path, monkeypatch):
    """That release trained the first network's four steps, and was interrupted after two of the second's."""
    shutil.unpack_archive(Path(__file__).with_name("workspace-0.1.0.zip"), tmp_path)
    steps, learn = [], NetworkTraining._learn
    monkeypatch.setattr(
        NetworkTraining, "_learn", lambda self, rows: (steps.append(self.step), learn(self, rows))
    )
    study = VaeStudy(**TINY, width=1, latent_dims=2, betas=[1, 2], mmd_betas=[], analysis=BRIEF)
    result = run_study(study, folder=tmp_path, progress=False)
    assert steps == [2, 3]
    assert [[row["epoch"] for row in rows] for rows in result.training.values()] == [[0.5, 1, 1.5, 2]] * 2
    assert list(result.grids) == ["beta-VAE, beta 1", "beta-VAE, beta 2"]


def test_a_vae_study_of_own_images_gives_four_grids(tmp_path):
    study = VaeStudy(**TINY, image_size=12, width=4, latent_dims=2, betas=[], mmd_betas=[10], analysis=BRIEF)
    result = run_study(study, data=write(tmp_path, {"pets.zip": pets()}) / "pets.zip", progress=False)
    grids, fit = result.grids["MMD-VAE, beta 10"], result.fits["MMD-VAE, beta 10"]
    assert {name: (grid.mode, grid.size) for name, grid in grids.items()} == {
        **dict.fromkeys(["prior", "predictive", "marginals"], ("RGB", (138, 82))),
        "components": ("RGB", (138, 14 * len(fit.predictive.sizes) - 2)),
    }

    result.save(tmp_path / "study.npz")
    opened = dl.load(tmp_path / "study.npz")
    assert (opened.report, opened.points, opened.training) == (result.report, result.points, result.training)
    assert opened.verdict == fit.verdict
    assert_array_equal(opened.grids["MMD-VAE, beta 10"]["prior"], grids["prior"])
    assert all(table.equals(result.tables()[name]) for name, table in opened.tables().items())
    row = opened.table().iloc[0]
    assert row.components_minimum == row.components_min == fit.report.components.minimum


def test_each_grids_codes_come_from_its_own_distribution():
    centres = np.repeat([[30.0, 30.0], [10.0, 10.0]], [120, 80], axis=0)
    fit = dl.fit(
        centres + np.random.default_rng(0).normal(size=(200, 2)), dims=None, chains=1, sweeps=40, points=100
    )
    sides = {name: codes > 20 for name, codes in grid_codes(fit, seed=0).items()}
    assert not sides["prior"].any()
    assert sides["components"][:20].tolist() == [[True, True]] * 10 + [[False, False]] * 10
    assert (sides["predictive"][:, 0] == sides["predictive"][:, 1]).all()
    assert 0.25 < (sides["marginals"][:, 0] != sides["marginals"][:, 1]).mean() < 0.75


def test_a_study_in_which_nothing_survives_says_why():
    with pytest.raises(dl.InputError, match=r"Nothing in the study.*diverged"):
        run_study(VaeStudy(**TINY, width=4, learning_rate=1e30), progress=False)
