"""Whether aligned curves recover a known alignment, and say so where there is none. Default settings.

python -m benchmarks.alignment [--seeds 5] [--first-seed 0] [PART ...]
"""

import argparse
import sys
import time
from collections import Counter

import numpy as np
import torch
from scipy.stats import norm

import dirichlens as dl
from dirichlens_torch import CnnStudy, fit_alignment, fit_latent_gp, run_study
from tests.gp import curve_problems as problems
from tests.gp.problems import three_latents

GRID = np.linspace(0, 1, 201)


def unaligned(curves, at, sources):
    """The last curve's mean and variance at `at`, by an exact GP with the same kernel and no alignment.

    Its widths, signed signals and noises maximise the evidence, from three starts.
    """
    x = torch.tensor(np.concatenate([*(x for x, _ in curves), at]))
    y = torch.tensor(np.concatenate([(y - y.mean()) / y.std() for _, y in curves]))
    owner = np.repeat([*range(len(curves)), -1], [*(len(x) for x, _ in curves), len(at)])
    seen = len(y)

    def covariance(parameters, count):
        own, distance = parameters[:, owner[:count]], (x[:count, None] - x[:count]) ** 2
        found = torch.diag(own[-1].exp() + 1e-6)
        for width, signal in zip(own[:sources].exp(), own[sources:-1], strict=True):
            total, scale = width[:, None] ** 2 + width**2, signal * width.sqrt()
            found = found + torch.outer(scale, scale) * (2 / total).sqrt() * torch.exp(-distance / total)
        return found

    def fitted(width):
        signals = torch.eye(sources, len(curves)) * 0.6 + 0.3
        parameters = torch.cat([signals * 0 + np.log(width), signals, signals[:1] * 0 - 3]).double()
        optimiser = torch.optim.LBFGS(
            [parameters.requires_grad_()], max_iter=25, line_search_fn="strong_wolfe"
        )

        def loss():
            optimiser.zero_grad()
            factor = torch.linalg.cholesky(covariance(parameters, seen))
            value = y @ torch.cholesky_solve(y[:, None], factor)[:, 0] / 2 + factor.diag().log().sum()
            value.backward()
            return value.detach()

        optimiser.step(loss)
        return float(loss()), parameters.detach()

    whole = covariance(min(map(fitted, (0.05, 0.1, 0.2)), key=lambda each: each[0])[1], len(x)).numpy()
    gain = np.linalg.solve(whole[:seen, :seen], whole[:seen, seen:]).T
    variance, own = np.diag(whole[seen:, seen:] - gain @ whole[:seen, seen:]), curves[-1][1]
    return own.mean() + own.std() * gain @ y.numpy(), own.var() * variance


def recovered(problem, seed):
    """The fit, its processor time, the alignment's largest error, and how much of it the band covers."""
    began = time.process_time()
    aligned = fit_alignment(problem.curves, seed=seed)
    seconds, truth = time.process_time() - began, problem.alignment(GRID)
    error, (low, high) = np.abs(aligned.alignment(1, GRID) - truth).max(), aligned.alignment_band(1, GRID)
    inside, found = np.mean((low <= truth) & (truth <= high)), aligned.report.comparisons[0]
    print(
        f"  seed {seed}: {found.relation} ({found.evidence:.1f} nats), {aligned.verdict}; error {error:.3f}; "
        f"the alignment's band is {np.mean(high - low):.3f} wide and covers {inside:.0%}",
        flush=True,
    )
    return aligned, seconds, error, inside


def sines(seeds):
    met, times = True, []
    for seed in seeds:
        problem = problems.two_sines(seed)
        (aligned, seconds, error, _), (x, y) = recovered(problem, seed), problem.gap
        rivals = unaligned(problem.curves[1:], x, 1), unaligned(problem.curves, x, 2)
        ours, *others = (norm.logpdf(y, m, v**0.5).mean() for m, v in (aligned.predict(1, x), *rivals))
        covered = [
            problems.coverage(aligned, d, *new) for d, new in [(1, (x, y)), *enumerate(problem.unseen)]
        ]
        print(
            f"    gap: log likelihood {ours:.2f}; independent {others[0]:.2f}, unaligned {others[1]:.2f}. "
            "Bands cover {:.0%} in the gap, {:.0%} and {:.0%} of each curve".format(*covered)
        )
        met &= error <= 0.03 and ours > max(others) and min(covered) >= 0.85
        times.append(seconds)
    began = time.process_time()
    fit_latent_gp(three_latents(0, rows=200), threads=1)
    latent = time.process_time() - began
    print(f"  At most {max(times):.1f} s, against {latent:.1f} s for a latent map of 200 rows")
    return met and max(times) <= latent


def wobbles(seeds):
    return max(recovered(problems.two_sines(it, alignment=problems.wobble), it)[2] for it in seeds) <= 0.03


def dozen(seeds):
    covered = []
    for seed in seeds:
        problem = problems.two_sines(seed, points=12, periods=1.25)
        aligned, _, _, inside = recovered(problem, seed)
        covered.append([inside, problems.coverage(aligned, 1, *problem.unseen[1])])
    print(
        "  Bands cover {:.0%} of the alignments, and {:.0%} of new points".format(*np.mean(covered, axis=0))
    )
    return np.mean(covered, axis=0).min() >= 0.85


def chance(seeds):
    makers = {
        "pure noise, 12 points": lambda seed: problems.pure_noise(seed, 12),
        "monotone, 8 and 11 points": problems.monotone,
        "unrelated, 12 points": lambda seed: problems.unrelated(seed, 12),
        "unrelated, 60 points": lambda seed: problems.unrelated(seed, 60),
    }
    every = Counter()
    for name, make in makers.items():
        found = Counter(fit_alignment(make(it), seed=it).report.comparisons[0].relation for it in seeds)
        print(f"  {name}: {dict(found)}", flush=True)
        every += found
    return every["shared"] <= 0.1 * every.total()


def networks(seeds):
    analysis = dl.FitOptions(dims=4, chains=2, sweeps=60, points=1000)
    study = CnnStudy(architectures=("8x32", "11x32"), conditions=("true",), controls=(), analysis=analysis)
    table = run_study(study, progress=False).tables()["curves"]
    table["error"] = (table.held_out_entropy_high - table.held_out_entropy_low) / (2 * 1.96)
    for first in (1, 2):
        groups = table[table.position >= first].groupby("condition", sort=False)
        aligned = fit_alignment({name: (it.position, it.held_out_entropy, it.error) for name, it in groups})
        print(f"  From layer {first}: {aligned}, {aligned.report.comparisons[0].evidence:.1f} nats")
        print(aligned.tables()["points"].round(2).to_string(index=False))
    return True


PARTS = {part.__name__: part for part in (sines, wobbles, dozen, chance, networks)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    seeds, missed = range(arguments.first_seed, arguments.first_seed + arguments.seeds), []
    for name in arguments.parts:
        print(name, flush=True)
        if not PARTS[name](seeds):
            missed.append(name)
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
