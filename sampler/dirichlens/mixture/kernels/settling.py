"""Bring a partition to the state that depends on its labels alone."""

from dirichlens.arrays import Indices
from dirichlens.mixture.kernels.compiling import kernel
from dirichlens.mixture.kernels.density import log_evidence
from dirichlens.mixture.kernels.factors import build
from dirichlens.mixture.kernels.state import Components, Data, Partition, Scratch


@kernel
def settle(data: Data, components: Components, scratch: Scratch, partition: Partition, used: int) -> int:
    """Group the rows, free the empty slots and rebuild the changed ones. Return the number in use."""
    labels, slots, members, starts = partition
    for slot in range(len(starts)):
        starts[slot] = 0
    for slot in labels:
        starts[slot] += 1
    for slot in range(1, len(starts)):
        starts[slot] += starts[slot - 1]
    for row in range(len(labels) - 1, -1, -1):
        starts[labels[row]] -= 1
        members[starts[labels[row]]] = row
    kept = 0
    for position in range(used):
        slot = slots[position]
        if starts[slot] == starts[slot + 1]:
            continue
        slots[position], slots[kept] = slots[kept], slot
        kept += 1
        if components.heads[slot].changed:
            build(data, components, scratch, slot, members[starts[slot] : starts[slot + 1]])
    return kept


@kernel
def total_evidence(data: Data, components: Components, slots: Indices, log_alpha: float) -> float:
    """The part of the log joint that the occupied ones among `slots` contribute."""
    result = 0.0
    for slot in slots:
        if components.heads[slot].count:
            result += log_alpha + log_evidence(data, components, slot)
    return result
