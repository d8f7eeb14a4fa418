"""Kills, freezes, outages and a full disk, against real processes that this script starts on loopback.

    python -m benchmarks.faults embedded
    python -m benchmarks.faults cluster       needs postgres, redis-server and weed (SeaweedFS)

It fails if any result differs from an undisturbed run's, or if work ever takes over 30 s to go on.
"""

import statistics

import click

from tests.support.faults import full_disk, setups, trial

MOST_SECONDS = 30


@click.command(help=__doc__)
@click.argument("setup", type=click.Choice(["embedded", "cluster"]))
@click.option("--kills", default=100, show_default=True)
@click.option("--rounds", default=3, show_default=True, help="How often each other fault strikes.")
@click.option("--kinds", default="mixture,classes,latent", show_default=True)
@click.option("--sweeps", default=1500, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(setup, kills, rounds, kinds, sweeps, seed):
    with setups.cluster_for(setup) as cluster:
        with setups.installation(cluster) as installation:
            outcome = trial.run(
                installation,
                trial.plan(cluster, kills, rounds),
                kinds=kinds.split(","),
                sweeps=sweeps,
                outage_seconds=5,
                seed=seed,
                tell=lambda line: click.echo(line, err=True),
            )
        click.echo("| Fault | Times | Work went on after: median | longest |\n|---|---|---|---|")
        for fault, seconds in sorted(outcome.resumptions.items()):
            click.echo(
                f"| {fault} | {len(seconds)} | {statistics.median(seconds):.1f} s | {max(seconds):.1f} s |"
            )
            if max(seconds) > MOST_SECONDS:
                outcome.problems.append(f"After {fault}, work took over {MOST_SECONDS} s to go on.")
        click.echo(
            f"{outcome.analyses} analyses were accepted under faults. Problems: {len(outcome.problems)}."
        )
        for problem in outcome.problems:
            click.echo(problem)
        if full_disk.possible():
            click.echo(f"A full disk damaged nothing. Users were told: {full_disk.run(cluster, sweeps)}")
        else:
            click.echo("The full disk was not tried: this system gives a process no mounts of its own.")
    raise SystemExit(bool(outcome.problems))


main()
