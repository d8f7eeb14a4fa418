"""Results on standard output, everything else on standard error, and the exit codes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from dirichlens.quantities import FOLLOWS, RUNGS, measures_in, quantity

FAILED, BAD_INPUT, UNREACHABLE, DOUBTFUL, INTERRUPTED = 1, 2, 3, 4, 130


def plain(text: object) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


def tell(message: str) -> None:
    click.echo(plain(message), err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Aligned columns, less those that are empty in every row."""
    names = dict.fromkeys(name for row in rows for name, value in row.items() if value not in (None, ""))
    cells = [
        list(names),
        *([plain("" if row.get(name) is None else row[name]) for name in names] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells if rows else ():
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def print_findings(findings: Iterable[str], *, aside: bool = False) -> None:
    """As a list. They go `aside`, to standard error, where programs may read a table from the output."""
    for finding in findings:
        click.echo(f"- {plain(finding)}", err=aside)


def measures(report: Mapping[str, Any]) -> dict[str, str]:
    """The cells for whatever a report of any kind has estimated: "3.32 (3.28 to 3.37)".

    The familiar measures, the other blurs and all but three attributes would be too wide for a terminal.
    They are left to --json.
    """
    cells = {}
    for name, value in measures_in(report).items():
        if value["mean"] is not None and not (
            quantity(name).detail or quantity(name).familiar or name.startswith(FOLLOWS)
        ):
            about = quantity(name)
            brief = about.whole or name in RUNGS
            bounded = value.get("low") is not None and value.get("high") is not None and not brief
            interval = f" ({value['low']:.2f} to {value['high']:.2f})" if bounded else ""
            heading = about.axis if about.unit == "nats" and not brief else about.label
            cells[heading.lower()] = f"{value['mean']:.2f}{interval}"
    closest = sorted((report.get("follows") or {}).items(), key=lambda each: -each[1]["mean"])[:3]
    return cells | {"follows": ", ".join(f"{name} {each['mean']:.2f}" for name, each in closest)}


def doubtful(results: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    return [result for result in results if result.get("verdict") in ("disagree", "too_short")]
