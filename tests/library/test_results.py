"""What every kind of result offers, and what stored ones may lack."""

import inspect
from dataclasses import replace
from importlib.metadata import version
from typing import get_args, get_type_hints

import numpy as np
import pandas as pd
import pytest

import dirichlens as dl
import dirichlens_torch
from dirichlens import quantities
from dirichlens.fitting import conclusion
from dirichlens.mixture.checkpoint import Checkpoint
from tests.library.twin import blobs

X, CLASSES = blobs(3, 90, 3, centres=2)
SHORT = {"chains": 2, "sweeps": 12, "points": 100}
SMALL = {"latent_dims": 2, "inducing": 6, "restarts": 2, "steps": 4}
KINDS = {
    "fit": lambda: dl.fit(X, **SHORT),
    "classes": lambda: dl.fit_classes(X, np.array(["cat", "dog"])[CLASSES], **SHORT),
    "latent": lambda: dirichlens_torch.fit_latent_gp(X, **SMALL),
    "groups": lambda: dirichlens_torch.fit_unit_groups(X, **SMALL),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_result_has_a_report_and_tables_and_opens_again(kind, tmp_path):
    result = KINDS[kind]()
    result.save(tmp_path / "result.npz")
    opened = dl.load(tmp_path / "result.npz")
    assert type(opened) is type(result)
    assert isinstance(opened.report, dl.Report)
    assert opened.report == result.report
    assert {type(measure) for measure in opened.report.measures.values()} == {dl.Estimate}
    assert set(opened.report.measures) <= set(quantities.QUANTITIES)
    assert len(result.tables()) > 1
    for name, table in result.tables().items():
        pd.testing.assert_frame_equal(opened.tables()[name], table)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (dl.fit, dl.FitOptions),
        (dl.fit_classes, dl.FitOptions),
        (dirichlens_torch.fit_latent_gp, dl.LatentOptions),
        (dirichlens_torch.fit_unit_groups, dl.GroupOptions),
    ],
)
def test_editors_and_help_show_every_setting(function, options):
    (typed,) = get_args(get_type_hints(function)["options"])
    assert set(typed.__annotations__) == set(options.model_fields)
    for name, field in options.model_fields.items():
        assert inspect.signature(function).parameters[name].default == field.default
        assert field.description in function.__doc__


def test_the_version():
    assert dl.__version__ == version("dirichlens")


def test_a_fit_that_lacks_a_newer_trace_opens_and_goes_on():
    fit = dl.fit(X, **SHORT)
    kept = {name: values for name, values in fit._state.trace.items() if name != "merges"}
    older = dl.Fit.from_bytes(replace(fit, _state=replace(fit._state, trace=kept)).to_bytes())
    longer, expected = older.extend(4), fit.extend(4)
    assert "merges" not in longer.tables()["trace"]
    np.testing.assert_array_equal(longer.trace["log_joint"], expected.trace["log_joint"])
    del kept["alpha"]
    with pytest.raises(dl.InputError, match="damaged"):
        Checkpoint.from_bytes(replace(fit._state, trace=kept).to_bytes())


def test_a_new_measure_needs_only_its_description_and_its_formula(monkeypatch):
    monkeypatch.setitem(quantities.QUANTITIES, "largest", quantities.Quantity("Largest weight", "share"))
    monkeypatch.setitem(
        conclusion._MEASURES, "largest", lambda found: dl.Estimate.with_error(found.weights.max(), 0)
    )
    fit = dl.Fit.from_bytes(dl.fit(X, **SHORT).to_bytes())
    assert fit.report.largest.mean == pytest.approx(np.bincount(CLASSES).max() / len(X), abs=0.03)
    curve = dl.figures.curve_figure({"blobs": [fit]}, "largest")
    assert curve.layout.yaxis.title.text == "Largest weight (share)"
