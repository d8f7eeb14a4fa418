"""Several chains, advanced together in slices. No result depends on the slices or on the threads."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from dirichlens.arrays import Floats
from dirichlens.blas import one_thread
from dirichlens.errors import InputError
from dirichlens.fitting.conclusion import conclude
from dirichlens.fitting.folds import TOO_FEW, Folds, split_rows
from dirichlens.fitting.held_out import HeldOut
from dirichlens.fitting.posterior import Posterior
from dirichlens.fitting.recorder import ChainRecord, Recorder
from dirichlens.fitting.report import FitReport, counted
from dirichlens.fitting.succession import successor
from dirichlens.fitting.summary import summarise
from dirichlens.fitting.threads import Spread, spreading
from dirichlens.fitting.verdict import live_report
from dirichlens.mixture.checkpoint import ChainState, Checkpoint, Draws, gather, thinning
from dirichlens.mixture.identities import ComponentIds, LabelCodes, contingency
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import BaseMeasure
from dirichlens.mixture.sampler import Sampler
from dirichlens.options import FitOptions
from dirichlens.preparation.checks import as_matrix
from dirichlens.preparation.prepared import Prepared, prepare_for
from dirichlens.preparation.remainder import with_remainder
from dirichlens.quantities import TRACES

_CHECK_EVERY = 50
_FEWEST_TO_STOP = 100


@dataclass(frozen=True)
class Sweeps:
    """What the sweeps from `start` to before `stop` added."""

    start: int
    stop: int
    trace: dict[str, Floats]
    seatings: list[dict[str, Any]]
    draws: bytes | None
    """The partitions kept, if any. `Run.result` needs all of them."""


class Run:
    """An analysis in progress. Get one from `start` or `resume`."""

    def __init__(self, prepared: Prepared, options: FitOptions, labels: Any) -> None:
        self.prepared, self.options = prepared, options
        self._folds: Folds | None = None
        self._labels = None if labels is None else prepared.of_modelled_rows(labels, "labels")
        self._coded = None if self._labels is None else LabelCodes.of(self._labels)
        self._recorders: list[Recorder] = []
        """Empty while a quick run waits for its folds, and once the run has made its result."""
        self._trace = {name: np.empty((options.chains, 0)) for name in TRACES}
        together = np.zeros(len(prepared.values), np.int64)
        unstarted, ids = (
            ChainState(together, 1.0, 0, options.warmup_sweeps, None),
            ComponentIds(together[:1], 1),
        )
        self._at_rest = Checkpoint(
            [unstarted] * options.chains, [ids] * options.chains, dict(self._trace), False
        )
        """The chains' state while there are no recorders."""
        self._same_start = self._stable = False
        self._seconds_per_sweep = np.inf

    @classmethod
    def start(
        cls,
        X: Any,
        options: FitOptions,
        labels: Any = None,
        init: Sequence[Any] | None = None,
        groups: Any = None,
    ) -> Self:
        """Prepare `X` and seat the chains, at one array of labels each if `init` is given."""
        if init is not None and len(init) != options.chains:
            raise InputError(
                f"init must hold one array of labels per chain: {options.chains}, not {len(init)}."
            )
        if init is not None and options.preset == "quick":
            raise InputError('With the preset "quick" the chains start from the folds, so it takes no init.')
        prepared = prepare_for(matrix := as_matrix(X), options)
        ordinary = np.delete(prepared.rows, prepared.wild)
        prepared = replace(prepared, projection=with_remainder(prepared.projection, matrix, ordinary))
        groups = None if groups is None else prepared.of_modelled_rows(groups, "groups")
        if options.folds and not split_rows(prepared.cleaned or prepared, options, groups):
            prepared = replace(prepared, notices=(*prepared.notices, TOO_FEW))
        run = cls(prepared, options, labels)
        run._folds = Folds.start(prepared, options, groups)
        if run.waiting:
            return run
        model = run._model()
        for index in range(options.chains):
            given = None if init is None else prepared.of_modelled_rows(init[index], f"init[{index}]")
            run._add(Sampler.start(model, options, index, given))
        first, *others = (recorder.sampler.clustering for recorder in run._recorders)
        run._same_start = bool(others) and all(
            first.used == other.used == len(contingency(first.labels, other.labels)[2]) for other in others
        )
        return run

    @classmethod
    def resume(
        cls,
        prepared: Prepared,
        options: FitOptions,
        checkpoint: bytes,
        labels: Any = None,
        held_out: HeldOut | None = None,
    ) -> Self:
        """Continue from a checkpoint, with the folds as they stood. `options` may ask for more sweeps."""
        run, saved = cls(prepared, options, labels), Checkpoint.from_bytes(checkpoint)
        if [chain.labels.shape for chain in saved.chains] != [(len(prepared.values),)] * options.chains:
            raise InputError("The checkpoint was made with other data or another number of chains.")
        run._trace = {name: values for name, values in saved.trace.items() if name in TRACES}
        run._same_start = saved.same_start
        run._folds = Folds(prepared, options, held_out) if held_out else None
        if run.waiting:
            return run
        model = run._model()
        for index, (state, ids) in enumerate(zip(saved.chains, saved.identities, strict=True)):
            run._recorders.append(Recorder(Sampler.restore(model, options, index, state), ids, run._coded))
        run._check_stable()
        return run

    def _model(self) -> Model:
        """It is not kept: chains that learn their prior have copies of their own."""
        values = self.prepared.values
        base = BaseMeasure.for_run(values[self.prepared.sampled], self.options)
        return Model(values, base, self.prepared.stand_ins)

    def _bare(self, model: Model) -> Model:
        """Without its copy of the rows, if every use is under another prior anyway."""
        return model.without_data() if self.options.learn_prior else model

    def _add(self, sampler: Sampler) -> None:
        count = sampler.clustering.used
        self._recorders.append(Recorder(sampler, ComponentIds(np.arange(count), count), self._coded))

    @property
    def waiting(self) -> bool:
        """Whether this is a quick run whose chains have yet to go on from its folds."""
        held_out = self.held_out
        return self.options.preset == "quick" and bool(held_out and held_out.chains)

    @property
    def held_out(self) -> HeldOut | None:
        """What the folds have scored so far. It is a new object whenever that has changed."""
        return self._folds.held_out if self._folds else None

    @property
    def sweeps_done(self) -> int:
        """The sweeps that every chain has made."""
        return self._recorders[0].sampler.sweeps if self._recorders else self._at_rest.chains[0].sweeps

    @property
    def warmup(self) -> int:
        """The sweeps that are discarded. Extending a run does not change it."""
        return self._recorders[0].sampler.warmup if self._recorders else self._at_rest.chains[0].warmup

    @property
    def done(self) -> bool:
        """Whether the run made all its sweeps, or stopped because it is stable."""
        return self._stable or self.sweeps_done >= self.options.sweeps

    def advance_folds(self, seconds: float, threads: int) -> bool:
        """If the chains are waiting for the folds, sweep those for about that long, and say so."""
        if not (self.waiting and (folds := self._folds)):
            return False
        deadline = time.monotonic() + seconds
        with spreading(self.prepared.values, threads) as spread:
            folds.advance(folds.sweeps_done + 1, spread)
            while not folds.ended and time.monotonic() < deadline:
                folds.advance(folds.sweeps_done + 1, spread)
            if folds.ended:
                model = self._bare(self._model())
                for index in range(self.options.chains):
                    # Few groups make few folds.
                    fold = index % len(folds.ended)
                    seen = folds.train(fold)
                    self._add(successor(model, self.options, index, folds.ended[fold], seen, folds.held_out))
        return True

    def advance(self, seconds: float = 0.2, threads: int = 1) -> Sweeps:
        """Sweep every chain for about that long, and at least once unless the run is done."""
        start, deadline = self.sweeps_done, time.monotonic() + seconds
        records = [ChainRecord() for _ in self._recorders]
        traced = start
        with spreading(self.prepared.values, threads) as spread:
            while not self.done and (self.sweeps_done == start or time.monotonic() < deadline):
                began = time.monotonic()
                sweeps = self._batch(deadline - began)
                self._sweep(sweeps, records, spread)
                if folds := self._folds:
                    # They keep step with the chains, or hurry to end with them.
                    hurried = -(-self.sweeps_done * folds.sweeps // self.options.sweeps)
                    folds.advance(max(self.sweeps_done, hurried), spread)
                self._seconds_per_sweep = max(time.monotonic() - began, 1e-6) / sweeps
                for name, values in self._trace.items():
                    added = [[row[name] for row in record.rows[traced - start :]] for record in records]
                    # NumPy adds in memory order, so the layout must not depend on how the run was sliced.
                    self._trace[name] = np.ascontiguousarray(np.hstack([values, added]))
                traced = self.sweeps_done
                self._check_stable()

        seatings = [
            {"sweep": sweep, "chains": [record.seatings[sweep] for record in records]}
            for sweep in records[0].seatings
        ]
        draws = None
        if records[0].draws:
            ids = np.array([list(record.draws.values()) for record in records])
            priors = np.array([record.priors for record in records]) if records[0].priors else None
            draws = Draws(np.array(list(records[0].draws)), ids, priors).to_bytes()
        trace = {name: values[:, start:] for name, values in self._trace.items()}
        return Sweeps(start, self.sweeps_done, trace, seatings, draws)

    def _sweep(self, sweeps: int, records: list[ChainRecord], spread: Spread) -> None:
        recorders = self._recorders
        spread(
            [each.sampler for each in recorders], lambda place: recorders[place].run(sweeps, records[place])
        )

    def _batch(self, seconds: float) -> int:
        """How many sweeps to make before looking at the clock. A batch ends where stability is checked."""
        to_check = _CHECK_EVERY - (self.sweeps_done - self.warmup) % _CHECK_EVERY
        # The cost of warm-up sweeps varies, so they go in shorter batches.
        share = 0.4 if self.sweeps_done < self.warmup else 1.0
        affordable = max(1, round(share * max(seconds, 0) / self._seconds_per_sweep))
        return min(affordable, to_check, self.options.sweeps - self.sweeps_done)

    def _check_stable(self) -> None:
        kept = self.sweeps_done - self.warmup
        due = kept >= _FEWEST_TO_STOP and kept % (_CHECK_EVERY * thinning(kept, 1000)) == 0
        self._stable = (
            self.options.stop_when_stable and due and self.report().verdict in ("converged", "stable")
        )

    def _state(self) -> Checkpoint:
        if not self._recorders:
            return self._at_rest
        return Checkpoint(
            [recorder.sampler.state() for recorder in self._recorders],
            [recorder.identities for recorder in self._recorders],
            dict(self._trace),
            self._same_start,
        )

    def checkpoint(self) -> bytes:
        """The chains' states and traces, without the data or the kept partitions."""
        return self._state().to_bytes()

    def report(self) -> FitReport:
        """The verdict and estimates so far, from the traces alone."""
        report = live_report(
            self._trace, self.warmup, self.prepared, self.options, self.held_out, same_start=self._same_start
        )
        return report.model_copy(update={"label_names": self._coded and self._coded.names})

    def result(self, draws: Iterable[bytes], threads: int = 1) -> Posterior:
        """Measure the kept partitions precisely and sum them up. `draws` are those of every step so far."""
        state, report = self._state(), self.report()
        kept = gather(draws, state, self.options.draws)
        summary = summarise(kept.ids, counted(self.options.chains, report.stuck_chains))
        summary.certainty[self.prepared.wild] = 0
        sampled = Posterior(
            self.prepared, self.options, report, self._labels, state, kept, summary, self.held_out
        )
        model = self._bare(self._recorders[0].sampler.clustering.model if self._recorders else self._model())
        if self.done:
            # Measuring copies the rows, so the chains give up their copies first.
            self._at_rest, self._recorders = state, []
        with one_thread():
            return conclude(sampled, model, threads)
