from pathlib import Path

import click

from dirichlens_backend.commands import _serving


def _queues(context: click.Context, parameter: click.Parameter, value: str) -> list[str]:
    return [
        click.Choice(["cpu", "gpu"]).convert(name.strip(), parameter, context) for name in value.split(",")
    ]


@click.command("worker")
@click.option("--queues", default="cpu,gpu", show_default=True, callback=_queues, help="cpu, gpu or both.")
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    default=1,
    help="Processes to start. The gpu queue gets one per GPU.",
)
@_serving.data_dir
def command(queues: list[str], workers: int, data_dir: Path | None) -> None:
    """Run jobs for a server that has the same DIRICHLENS_* settings."""
    from dirichlens_backend.serving import work

    work(queues, workers, data_dir)
