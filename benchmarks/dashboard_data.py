"""Large stores for the dashboard's benchmarks, made by repeating one small real fit."""

from dataclasses import replace

import numpy as np

import dirichlens as dl
from dirichlens.fitting.stored import TRACE
from dirichlens_store import experiments, jobs, representations
from tests.support.seed import add_representation, blobs

_SWEEPS_PER_SLICE = 100


def _fit():
    return dl.fit(blobs()[0], progress=False)


def _add(session, fit, representation, sweeps, progress_rows=(), **columns):
    return jobs.restore(
        session,
        "mixture",
        fit.options.model_dump(mode="json") | {"sweeps": sweeps},
        state="done" if not progress_rows else "paused",
        inputs=[representation],
        progress_rows=progress_rows,
        name=representation.name,
        experiment_id=representation.experiment_id,
        is_analysis=True,
        completed=sweeps,
        total=sweeps,
        summary=fit.report.model_dump(mode="json"),
        headline=fit.relative_entropy.mean,
        **columns,
    )


def store_long_analysis(store, sweeps):
    """An analysis whose traces are that fit's sweeps, drawn at random until there are `sweeps` of them."""
    fit = _fit()
    picked = np.random.default_rng(0).integers(fit.warmup, fit.options.sweeps, sweeps)
    rows = []
    for start in range(0, sweeps, _SWEEPS_PER_SLICE):
        stop = start + _SWEEPS_PER_SLICE
        part = {
            name: values[:, picked[start:stop]].astype(float).tolist() for name, values in fit.trace.items()
        }
        rows.append((TRACE, stop, {"start": start, "stop": stop, **part}))
    representation = add_representation(store, blobs()[0])
    state = replace(
        fit._state,
        chains=[chain._replace(sweeps=sweeps) for chain in fit._state.chains],
        trace={name: values[:, picked] for name, values in fit._state.trace.items()},
    )
    checkpoint = jobs.save_checkpoint(store, state.to_bytes())
    with store.write() as session:
        return _add(session, fit, representation, sweeps, rows, checkpoint=checkpoint).id


def store_many_analyses(store, count, experiment_count):
    """Finished analyses, shared evenly between experiments of two conditions and ten layers."""
    fit, stored = _fit(), representations.save(store, blobs()[0])
    for number in range(experiment_count):
        with store.write() as session:
            experiment = experiments.create(session, f"Study {number}", tags=["benchmark"])
            for index in range(count // experiment_count):
                place = {
                    "condition": f"condition {index % 2}",
                    "position": index // 2 % 10,
                    "copy": index // 20,
                }
                representation = representations.add(
                    session, experiment.id, f"layer {index}", stored, **place
                )
                _add(session, fit, representation, fit.options.sweeps)
