"""Stored files, upgraded by their kind and version. A file that one holds is upgraded when it is opened."""

import io
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dirichlens.upgrades.records import UNSTATED, Json, mixture_options, mixture_report

Arrays = dict[str, NDArray[Any]]
Upgrade = Callable[[Json, Arrays], None]
_UPGRADES: dict[tuple[str, int], Upgrade] = {}


def upgrade(kind: str, found: int, wanted: int, fields: Json, arrays: Arrays) -> None:
    """Change the content in place. A version that only added optional parts needs no step."""
    for version in range(found, wanted):
        if step := _UPGRADES.get((kind, version)):
            step(fields, arrays)


def _from(kind: str, version: int) -> Callable[[Upgrade], Upgrade]:
    return lambda step: _UPGRADES.setdefault((kind, version), step)


@_from("fit", 2)
def _fit(fields: Json, arrays: Arrays) -> None:
    fields["options"] = mixture_options(fields["options"], fields["report"])
    fields["report"] = mixture_report(fields["report"])


@_from("record of rows", 1)
def _origins(fields: Json, arrays: Arrays) -> None:
    fields["attributes"] = []


@_from("study", 1)
def _study(fields: Json, arrays: Arrays) -> None:
    for point in fields["points"]:
        point["options"] |= UNSTATED


@_from("set of folds", 1)
def _folds(fields: Json, arrays: Arrays) -> None:
    """They were one round, with no blur."""
    name = "running" if fields["chains"] else "best"
    fields |= {
        name: {"axes": [0], "history": fields.pop("history")},
        "ended": [],
        "trial": False,
    }
    arrays[name] = arrays.pop("gains")[None]
    arrays |= {f"chains{fold}": arrays.pop(f"labels{fold}") for fold in range(len(fields["chains"]))}


@_from("sensitivity analysis in progress", 1)
def _sensitivity(fields: Json, arrays: Arrays) -> None:
    """It prepares its rows anew for each point, and points that were read in two ways do not compare."""
    fields |= {"done": 0, "points": [], "rise": None}
    arrays.clear()


@_from("prepared matrix", 1)
def _before_cleaning(fields: Json, arrays: Arrays) -> None:
    arrays["wild"] = np.empty(0, np.int64)


@_from("prepared matrix", 2)
def _prepared(fields: Json, arrays: Arrays) -> None:
    values, own = arrays["values"], np.arange(len(arrays["values"]))
    arrays |= {"aside": arrays.pop("held_out"), "groups": own, "near": own}
    arrays["units"] = np.full(values.shape[1], np.linalg.norm(values.std(axis=0)))
    fields["widest"] = values.shape[1]
    # Where nothing is known of what was thrown away: no discarded principal axis exceeds the least kept one.
    arrays.setdefault("remainder_axes", np.empty((len(arrays["origin"]), 0)))
    arrays.setdefault("remainder_spreads", values.std(axis=0).min(keepdims=True))


@_from("split into classes", 1)
def _classes(fields: Json, arrays: Arrays) -> None:
    fields["reduced"] = None


@_from("probing", 1)
def _probing(fields: Json, arrays: Arrays) -> None:
    """Its rows so far have their first tokens, unless the study says otherwise. No cuts were counted."""
    fields["settled"] = {"skips_first": False, "cut": None}
    fields.setdefault("offered", 0)
    arrays.setdefault("lots", np.empty(0, np.uint64))


def result_from_parts(
    kind: str, summary: Json, files: Mapping[str, bytes], labels: Any
) -> tuple[str, int, Json, Arrays] | None:
    """What to pack for a finished job without a result: a 0.1.0 server kept a per-class fit in parts."""
    if kind != "classes":
        return None
    arrays = {"log_density": np.load(io.BytesIO(files["log-density.npy"])), "user_labels": np.asarray(labels)}
    for index in range(len(summary["classes"])):
        arrays[str(index)] = np.frombuffer(files[f"fits/{index}.npz"], np.uint8)
    return "per-class fit", 1, {"report": summary}, arrays
