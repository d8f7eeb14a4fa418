"""Batches that join their examples end to end: packed texts, and graphs. Each example becomes a batch."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens_torch.probing.batches import Batch, is_whole
from dirichlens_torch.probing.masks import named_mask, short_name

Parts = Iterator[tuple[Batch, Array | None]]


def taken_apart(batch: Batch, labels: Array | None) -> Parts:
    """The batch itself, unless its examples are joined."""
    if texts := _packed_texts(batch):
        return _texts(batch, labels, texts)
    edges = _edges(batch)
    member = _members(batch, labels, edges)
    # With a label for each node, the nodes are the examples.
    if member is not None and (labels is None or len(labels) != len(member)):
        return _graphs(batch, labels, member, edges)
    return iter(
        [(replace(batch, linked=bool(edges) or member is not None or _refers_to_rows(batch)), labels)]
    )


def _packed_texts(batch: Batch) -> list[tuple[int, Tensor]]:
    """Each text's row and positions, where a row has several."""
    given = {short_name(name): value.cpu() for name, value in batch.inputs.items() if is_whole(value)}
    bounds = next((value for name, value in given.items() if name.startswith("cu_seq")), None)
    if bounds is not None and batch.size == 1:
        return [(0, torch.arange(start, stop)) for start, stop in pairwise(bounds.tolist()) if stop > start]
    places = given.get("position_ids")
    if places is None or places.ndim != 2 or len(places) != batch.size:
        return []
    masks = (named_mask(name, value) for name, value in batch.inputs.items())
    real = next((each for each in masks if each is not None and each.shape == places.shape), places >= 0)
    texts = []
    for row, kept in enumerate(each.nonzero()[:, 0] for each in real):
        own = places[row, kept]
        starts = own == own[:1]
        if not bool((starts[1:] | (own.diff() == 1)).all()) or bool(starts.all() and len(own) > 1):
            return []
        texts += [(row, part) for part in kept.tensor_split(starts.nonzero()[1:, 0])]
    # Where no mask is known by its name, positions that stand still may be padding.
    single = [len(kept) == 1 for _, kept in texts]
    if len(texts) - sum(single) <= batch.size and (sum(single) > 1 or batch.size > 1):
        return []
    if bool(real.all()) and single[-2:] == [True, True]:
        raise InputError(
            "It is unclear whether this batch of packed texts ends in padding. Give it an attention_mask "
            "that is 0 there, or leave the padding out."
        )
    return texts if len(texts) > batch.size else []


def _texts(batch: Batch, labels: Array | None, texts: list[tuple[int, Tensor]]) -> Parts:
    shape = next(batch.inputs[name].shape[:2] for name in batch.example_axes if batch.inputs[name].ndim > 1)
    per_token = labels is not None and labels.shape == shape
    if labels is not None and not per_token and len(labels) != len(texts):
        raise InputError(f"A batch packs {len(texts)} texts, but has labels of shape {labels.shape}.")
    for number, (row, kept) in enumerate(texts):
        inputs = {}
        for name, value in batch.inputs.items():
            if short_name(name).startswith("cu_seq"):
                value = value.new_tensor([0, len(kept)])
            elif value.ndim == 4 and value.shape[2:] == (shape[1], shape[1]):
                value = value[None, row][:, :, kept][..., kept]
            elif value.shape[:2] == shape:
                value = value[None, row, kept]
            elif name in batch.example_axes:
                value = value.narrow(batch.example_axes[name], row, 1)
            inputs[name] = value
        chosen = None if batch.chosen is None else batch.chosen[None, row, kept]
        if labels is not None:
            own = labels[None, row, kept.numpy()] if per_token else labels[None, number]
        yield replace(batch, inputs=inputs, size=1, chosen=chosen), None if labels is None else own


def names_edges(name: str) -> bool:
    return bool(re.search(r"(?<![a-z])edge", name))


def _edges(batch: Batch) -> list[str]:
    """The inputs that are 2 x edges, and hold the numbers of another input's rows."""
    nodes = [len(value) for value in batch.inputs.values() if value.ndim and len(value) != 2]
    return [
        name
        for name, value in batch.inputs.items()
        if is_whole(value) and value.ndim == 2 and len(value) == 2 and not value.is_sparse
        if names_edges(name) or (nodes and batch.size != 2 and bool((value < batch.size).all()))
    ]


def _members(batch: Batch, labels: Array | None, edges: list[str]) -> Tensor | None:
    """Each node's graph. Sorted classes look the same, so its name, labels or edges must bear it out."""
    for name, value in batch.inputs.items():
        if not is_whole(value) or value.ndim != 1 or len(value) < 2 or value[0] != 0:
            continue
        if not bool(((value.diff() == 0) | (value.diff() == 1)).all()):
            continue
        ends = [batch.inputs[each] for each in edges]
        if any(bool((each >= len(value)).any()) or not value[each[0]].equal(value[each[1]]) for each in ends):
            continue
        graphs = int(value[-1]) + 1
        labelled = labels is not None and labels.shape[:1] == (graphs,)
        if graphs < len(value) and (labelled or "batch" in short_name(name) or (edges and graphs > 1)):
            return value
    return None


def _graphs(batch: Batch, labels: Array | None, member: Tensor, edges: list[str]) -> Parts:
    sizes = member.bincount().tolist()
    if labels is not None and len(labels) != len(sizes):
        raise InputError(f"A batch has {len(sizes)} graphs, but labels of shape {labels.shape}.")
    start = 0
    for graph, size in enumerate(sizes):
        links = {name: member[batch.inputs[name][0]] == graph for name in edges}
        inputs = {}
        for name, value in batch.inputs.items():
            # Where there are as many edges as nodes, only its name tells what an input describes.
            own = next((each for each in links.values() if value.shape[:1] == each.shape), None)
            if name in links:
                value = value[:, links[name]] - start
            elif value is member:
                value = value.new_zeros(size)
            elif own is not None and (len(own) != len(member) or names_edges(name)):
                value = value[own]
            elif value.shape[:1] == member.shape:
                value = value[start : start + size]
            elif value.shape[:1] == (len(sizes),):
                value = value[None, graph]
            elif value.shape == (len(sizes) + 1,) and value.diff().tolist() == sizes:
                value = value.new_tensor([0, size])
            inputs[name] = value
        start += size
        alone = Batch(batch.form, inputs, 1, {}, {}, graph=batch)
        yield alone, None if labels is None else labels[None, graph]


def _refers_to_rows(batch: Batch) -> bool:
    """Whether an input that all rows share could link them: a sparse matrix, or numbers of rows."""
    for name, value in batch.inputs.items():
        if value.layout != torch.strided:
            return name != next(iter(batch.inputs))
        if name not in batch.example_axes and is_whole(value) and value.numel() > 1:
            counts_up = value.flatten().equal(torch.arange(value.numel(), device=value.device))
            if not counts_up and bool(((value >= 0) & (value < batch.size)).all()) and batch.size > 1:
                return True
    return False
