"""Bring a partition to the state that depends on its labels alone."""

from dirichlens.arrays import Indices
from dirichlens.mixture.kernels.compiling import kernel
from dirichlens.mixture.kernels.density import log_evidence
from dirichlens.mixture.kernels.factors import build
from dirichlens.mixture.kernels.state import Components, Data, Partition, Scratch


@kernel
def settle(data: Data, components: Components, scratch: Scratch, partition: Partition, used: int) -> int:
    """Group the rows, free the empty components and rebuild the changed ones. Return the number in use."""
    labels, order, members, starts = partition
    for component in range(len(starts)):
        starts[component] = 0
    for component in labels:
        starts[component] += 1
    for component in range(1, len(starts)):
        starts[component] += starts[component - 1]
    for row in range(len(labels) - 1, -1, -1):
        starts[labels[row]] -= 1
        members[starts[labels[row]]] = row
    kept = 0
    for position in range(used):
        component = order[position]
        if starts[component] == starts[component + 1]:
            continue
        order[position], order[kept] = order[kept], component
        kept += 1
        if components.scalars[component].changed:
            build(data, components, scratch, component, members[starts[component] : starts[component + 1]])
    return kept


@kernel
def total_evidence(data: Data, components: Components, among: Indices, log_alpha: float) -> float:
    """The part of the log joint that the occupied components `among` these contribute."""
    result = 0.0
    for component in among:
        if components.scalars[component].count:
            result += log_alpha + log_evidence(data, components, component)
    return result
