"""``dirichlens check-gpu``, with the CPU as the device under test."""

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from dirichlens_backend.cli import main
from dirichlens_torch.checking import report as reporting
from dirichlens_torch.checking.agreement import Comparison, comparisons
from dirichlens_torch.checking.report import report
from dirichlens_torch.checking.speed import Race, races
from dirichlens_torch.gp.restart import Restart
from dirichlens_torch.training import NetworkTraining

CPU = torch.device("cpu")


def test_without_a_gpu_it_says_so_and_fails(monkeypatch, capfd):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert CliRunner().invoke(main, ["check-gpu"]).exit_code == 1
    printed = capfd.readouterr()
    assert "No GPU can be used here, so nothing was checked. PyTorch" in printed.err
    assert not printed.out


def test_every_check_runs_and_the_cpu_agrees_with_itself(capsys, monkeypatch):
    monkeypatch.setattr(reporting, "_TARGET", np.inf)
    assert report(comparisons(CPU), races(CPU, examples=16, side=8, repeats=1))
    states = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert states == ["ok"] * 12 + ["slow"] * 7 + ["Every"]


def test_work_that_resumes_wrongly_on_the_device_fails_the_check(monkeypatch, capsys):
    def forgetful(owner, forget):
        restore = owner.restore
        monkeypatch.setattr(owner, "restore", lambda self, saved: restore(self, saved) or forget(self))

    forgetful(NetworkTraining, lambda training: training.optimiser.state.clear())
    forgetful(Restart, lambda restart: restart._velocity.zero_())
    names = ["CNN training", "MMD-VAE training", "VAE resumed, against an unbroken run", "GP latent map"]
    assert not report([each for each in comparisons(CPU) if each.name in names], [])
    *lines, last = capsys.readouterr().out.splitlines()
    assert [line.partition(": off by")[0] for line in lines] == [f"FAILED  {name}" for name in names]
    assert last == "4 of 4 checks failed."


@pytest.mark.parametrize(
    ("found", "agrees"),
    [
        ({"a": [3, 4.04], "b": [1]}, True),
        ({"a": [3, 4.06], "b": [1]}, False),
        ({"a": [3, 4], "b": [np.nan]}, False),
        ({"a": [3, 4], "b": [1, 1]}, False),
        ({"a": [3, 4]}, False),
    ],
)
def test_any_part_that_differs_fails(found, agrees):
    assert report([Comparison("it", 0.01, lambda: found, lambda: {"a": [3, 4], "b": [1]})], []) is agrees


def test_an_error_fails_its_check_and_the_others_still_run(capsys):
    def broken():
        raise RuntimeError("CUDA error: misaligned address\nMore about it")

    same = Comparison("second", 0, lambda: {"a": [1]}, lambda: {"a": [1]})
    assert not report([Comparison("first", 1, broken, dict), same], [Race("third", "it", broken, broken, 1)])
    first, second, third, _ = capsys.readouterr().out.splitlines()
    assert first == "FAILED  first: RuntimeError: CUDA error: misaligned address"
    assert (second[:2], third[:6]) == ("ok", "FAILED")
