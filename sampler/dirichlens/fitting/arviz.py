"""Traces in ArviZ's layout."""

from collections.abc import Mapping
from typing import Any

from dirichlens.arrays import Array
from dirichlens.quantities import DIAGNOSED


def to_data_tree(trace: Mapping[str, Array], warmup: int) -> Any:
    """The diagnosed quantities as the posterior and the moves as sample statistics, with warm-up apart."""
    try:
        from arviz_base import from_dict
    except ModuleNotFoundError as error:
        error.add_note("Exporting to ArviZ needs the arviz extra: pip install arviz-base")
        raise

    groups: dict[str, dict[str, Array]] = {}
    for name, values in trace.items():
        group = "posterior" if name in DIAGNOSED else "sample_stats"
        for title, part in ((group, values[:, warmup:]), (f"warmup_{group}", values[:, :warmup])):
            if part.size:
                groups.setdefault(title, {})[name] = part
    return from_dict(groups, save_warmup=True)
