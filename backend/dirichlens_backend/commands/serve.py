from pathlib import Path

import click

from dirichlens_backend.commands import _serving


@click.command("serve")
@_serving.options
def command(host: str, port: int, data_dir: Path | None, workers: int | None) -> None:
    """Run the dashboard, the API and workers."""
    from dirichlens_backend.serving import serve

    serve(host, port, data_dir, workers)
