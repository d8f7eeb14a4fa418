"""The rows at one table, from its most typical to its least."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from dirichlens.arrays import Array
from dirichlens.preparation.prepared import Prepared

_LISTED = 40
_TYPICAL, _UNUSUAL = 12, 6


def describe_table(
    prepared: Prepared, at_table: Array, labels: Array | None, images: Array | None, *, whole: bool
) -> dict[str, Any]:
    """`at_table` masks the modelled rows; `labels` and `images` go with the user's."""
    values = prepared.values[at_table]
    distances = np.linalg.norm(values - values.mean(axis=0), axis=1)
    order = np.argsort(distances, kind="stable")
    rows = prepared.rows[at_table][order]
    if whole:
        names = None if labels is None else labels[rows].tolist()
        return {"rows": rows.tolist(), "labels": names, "distances": distances[order].tolist()}

    def examples(chosen: Array) -> list[dict[str, Any]]:
        if images is None:
            return []
        return [
            {"row": row, "label": None if labels is None else str(labels[row]), "image": _png(images[row])}
            for row in chosen.tolist()
        ]

    return {
        "size": len(rows),
        "rows": rows[:_LISTED].tolist(),
        "typical": examples(rows[:_TYPICAL]),
        "unusual": examples(rows[_TYPICAL:][::-1][:_UNUSUAL]),
    }


def _png(pixels: Array) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels).save(file, "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
