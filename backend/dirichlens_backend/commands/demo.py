from pathlib import Path

import click

from dirichlens_backend.commands import _serving


@click.command("demo")
@_serving.options
def command(host: str, port: int, data_dir: Path | None, workers: int | None) -> None:
    """Serve, with the example experiment submitted.

    It trains two small networks on digits, one on true labels and one on random ones, and analyses every
    layer. A second run shows the first one's experiment.
    """
    from dirichlens_backend import demo_study
    from dirichlens_backend.serving import serve

    serve(host, port, data_dir, workers, opening=lambda store: f"/experiments/{demo_study.submit(store)}")
