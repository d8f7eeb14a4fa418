"""Whether the latent-variable models recover a known structure, with their default settings.

python -m benchmarks.gp_recovery [--seeds 5] [--first-seed 0] [PROBLEM ...]
"""

import argparse
import sys

from dirichlens_torch import fit_latent_gp, fit_unit_groups
from tests.gp import problems


def latent(functions, seed):
    fit = fit_latent_gp(problems.three_latents(seed, functions), seed=seed)
    view = fit.report.views[0]
    found = f"{len(view.in_use)} in use, effective {view.effective_dimension.mean:.2f}"
    return len(view.in_use) == 3, f"{found}, PCA's ratio {view.participation_ratio:.2f}", fit


def shared(functions, seed):
    fit = fit_latent_gp(problems.two_views(seed, functions), seed=seed)
    return (
        problems.sharing(fit) == (1, 1, 1),
        "{} shared, {} + {} private".format(*problems.sharing(fit)),
        fit,
    )


def groups(equal_noise, seed):
    fit = fit_unit_groups(problems.four_groups(seed, equal_noise), seed=seed)
    index = problems.rand_index(fit)
    return index >= 0.9, f"{len(fit.report.groups)} groups, adjusted Rand index {index:.2f}", fit


PROBLEMS = {
    "latent-network": (latent, problems.network),
    "latent-process": (latent, problems.process_draws),
    "shared-network": (shared, problems.network),
    "shared-process": (shared, problems.process_draws),
    "groups": (groups, False),
    "groups-equal-noise": (groups, True),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS), help=", ".join(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    missed = []
    for name in arguments.problems:
        attempt, variant = PROBLEMS[name]
        recovered = 0
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
            success, found, fit = attempt(variant, seed)
            recovered += success
            print(
                f"  seed {seed}: {found}; {fit.verdict}, {sum(fit.report.agreeing)} restarts agree",
                flush=True,
            )
        print(f"{name}: recovered in {recovered} of {arguments.seeds} seeds", flush=True)
        if recovered < 0.8 * arguments.seeds:
            missed.append(name)
    sys.exit(f"Below 4 in 5: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
