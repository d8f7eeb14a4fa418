import tomllib
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dirichlens.errors import InputError
from dirichlens_backend.commands import _flags, _printing, _remote

if TYPE_CHECKING:
    from dirichlens.client.client import Client


@click.command("study")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_remote.wait
@_flags.strict
@_flags.as_json
@_remote.with_client
def command(client: "Client", file: Path, wait: bool, strict: bool, as_json: bool) -> None:
    """Run the study in a TOML file on a server.

    The file holds `kind` (cnn, vae or pretrained) and that study's settings. `data` may name your own images
    or text, relative to the file, and `text_column` and `label_column` the columns of a table of text.
    It prints the experiment's id.
    """
    try:
        settings = tomllib.loads(file.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{file} is not TOML in UTF-8: {error}.") from error
    if "kind" not in settings:
        raise InputError(f'{file} must start with the kind of study: kind = "cnn", "vae" or "pretrained".')
    # TOML has no null.
    if isinstance(analysis := settings.get("analysis"), dict) and analysis.get("dims") == "none":
        analysis["dims"] = None
    data = file.parent / Path(str(settings.pop("data"))).expanduser() if "data" in settings else None
    experiment = client.study(settings, data=data)
    for notice in experiment.data_notices:
        _printing.tell(notice)
    _remote.started(experiment, wait=wait, as_json=as_json, strict=strict)
