"""Run an analysis from start to end in this process, with a progress bar and a gentle Ctrl-C."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from joblib import cpu_count
from tqdm.auto import tqdm

from dirichlens.mixture.run import Run
from dirichlens.options import FitOptions, whole_number
from dirichlens.results.fit import Fit


def fit(
    X: Any,
    *,
    init: Sequence[Any] | None = None,
    labels: Any = None,
    progress: bool | None = None,
    threads: int | None = None,
    **options: Any,
) -> Fit:
    """Sample a Dirichlet-process Gaussian mixture for the rows of `X`, and measure it.

    `options` are the fields of `FitOptions`: `chains`, `sweeps`, `seed`, `dims` and so on. `init` holds one
    array of starting labels per chain. `labels` are your own classes, which the components are compared with.
    `progress` forces the bar on or off; by default it shows in terminals and notebooks. Ctrl-C ends the run
    and returns what was sampled.
    """
    if init is not None:
        options.setdefault("chains", len(init))
    return finish(Run.start(X, FitOptions.checked(**options), labels, init), [], progress, threads)


def finish(run: Run, draws: list[bytes], progress: bool | None, threads: int | None) -> Fit:
    """Take a run, which has kept `draws` so far, to its end."""
    count = cpu_count() if threads is None else whole_number("threads", threads, least=1)
    interrupted = threading.Event()

    def sample() -> None:
        hidden = None if progress is None else not progress
        with tqdm(total=run.options.sweeps, initial=run.sweeps_done, unit="sweep", disable=hidden) as bar:
            while not run.done and not (interrupted.is_set() and run.sweeps_done):
                step = run.advance(0.5, count)
                if step.draws is not None:
                    draws.append(step.draws)
                bar.set_description("warm-up" if step.stop <= run.warmup else "sampling", refresh=False)
                components, nats = (step.trace[name][:, -1] for name in ("components", "relative_entropy"))
                bar.set_postfix_str(
                    f"K {components.min():.0f}-{components.max():.0f}, "
                    f"{nats.min():.2f}-{nats.max():.2f} nats",
                    refresh=False,
                )
                bar.update(step.stop - step.start)

    # Ctrl-C reaches the main thread only, so sampling in another one is never cut off in the middle of a
    # sweep.
    with ThreadPoolExecutor(1) as pool:
        sampling = pool.submit(sample)
        try:
            while not wait([sampling], timeout=0.2).done:
                pass
        except KeyboardInterrupt:
            pass
        finally:
            interrupted.set()
        sampling.result()
    return run.result(draws, count)
