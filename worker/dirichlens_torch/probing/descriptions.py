"""What a batch's inputs say of its rows: a text's length, a token's id and a picture's brightness."""

import numpy as np
import torch

from dirichlens.arrays import Array
from dirichlens_torch.probing.activations import Activations
from dirichlens_torch.probing.batches import Batch, is_whole


def describe(rows: Activations, batch: Batch) -> None:
    """`rows` count their examples within the batch. Of several sequences or pictures, the first counts."""
    pictures = (
        value
        for name, value in batch.others.items()
        if value.ndim == 4 and batch.example_axes.get(name) == 0 and {1, 3} & {value.shape[1], value.shape[3]}
    )
    if (picture := next(pictures, None)) is not None:
        rows._brightness = picture.flatten(1).mean(1, dtype=torch.float32).numpy(force=True)[rows.example]
    if (sequences := next(iter(batch.sequences.values()), None)) is None:
        return
    counted = sequences.counted.numpy(force=True)
    rows._length = counted.sum(1)[rows.example]
    for name in sequences.inputs if rows.position is not None else ():
        ids = batch.inputs[name]
        if is_whole(ids) and ids.shape == counted.shape and ids.max() > 1:
            rows._token = _at_positions(ids.numpy(force=True), counted, rows)
            return


def _at_positions(ids: Array, counted: Array, rows: Activations) -> Array | None:
    """None where the model adds or merges tokens, so that the inputs' places are not the rows'."""
    assert rows.position is not None
    ends = np.zeros(len(ids), np.int64)
    np.maximum.at(ends, rows.example, rows.position + 1)
    if (ends != counted.sum(1))[ends > 0].any():
        return None
    return np.asarray(ids[rows.example, np.argsort(~counted, 1, kind="stable")[rows.example, rows.position]])
