from pathlib import Path

import click

from dirichlens.quantities import BEYOND, HELD_OUT, RUNGS, quantity
from dirichlens_backend.commands import _flags, _printing

_SAVED = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("compare")
@click.argument("first", type=_SAVED)
@click.argument("second", type=_SAVED)
@click.option("--paired/--no-paired", default=None, help="By default, where the rows may be the same.")
@_flags.as_json
def command(first: Path, second: Path, paired: bool | None, as_json: bool) -> None:
    """Say whether two saved fits really differ: the first minus the second, with 95% intervals.

    `dirichlens analyze --save` writes such files.
    """
    import dirichlens as dl

    a, b = dl.load(first), dl.load(second)
    found = {name: dl.compare(a, b, paired, measure=name) for name in (HELD_OUT, *RUNGS, BEYOND)}
    for notice in found[HELD_OUT].notices:
        _printing.tell(notice)
    if as_json:
        _printing.print_json({name: each.model_dump() for name, each in found.items()})
        return
    _printing.print_table(
        [
            {
                "measure": quantity(name).label.lower(),
                "difference (nats)": f"{each.mean:+.2f} ({each.low:.2f} to {each.high:.2f})",
                "paired": "yes" if each.paired else "no",
                "real": "yes" if each.real else "could be chance",
            }
            for name, each in found.items()
        ]
    )
