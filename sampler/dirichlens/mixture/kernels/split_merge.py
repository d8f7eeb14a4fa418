"""Metropolis split-merge moves by sequential allocation (Dahl 2003)."""

import math

import numpy as np

from dirichlens.arrays import Indices
from dirichlens.mixture.kernels.compiling import constant, managed_kernel, routine
from dirichlens.mixture.kernels.density import log_evidence, log_weight
from dirichlens.mixture.kernels.factors import JOIN, build, change
from dirichlens.mixture.kernels.settling import settle
from dirichlens.mixture.kernels.state import Components, Data, Partition, Scratch

_LEFT, _RIGHT, _BOTH = constant(0), constant(1), constant(2)


@routine
def _allocate(
    data: Data,
    components: Components,
    scratch: Scratch,
    labels: Indices,
    rows: Indices,
    least: float,
    rng: np.random.Generator,
) -> float:
    """Deal the rows, in random order, to two components opened by the first two. Return the log probability.

    If those two share a component, sides are drawn, and a row dealt to the right is marked by its complement.
    Otherwise each row goes to the side where it is now, until the log probability falls below `least`.
    """
    splitting = labels[rows[0]] == labels[rows[1]]
    for side in range(2):
        build(data, components, scratch, side, rows[side : side + 1])
    log_probability = 0.0
    for position in range(2, len(rows)):
        pick = position + int(rng.random() * (len(rows) - position))
        row = int(rows[pick])
        rows[pick] = rows[position]
        log_odds = log_weight(data, components, scratch, _RIGHT, data.values, row)
        log_odds -= log_weight(data, components, scratch, _LEFT, data.values, row)
        odds_against_likelier = math.exp(-abs(log_odds))
        if splitting:
            right = (rng.random() * (1 + odds_against_likelier) < 1) == (log_odds > 0)
        else:
            right = labels[row] == labels[rows[1]]
        log_probability -= math.log(1 + odds_against_likelier) + (
            0.0 if right == (log_odds > 0) else abs(log_odds)
        )
        if log_probability < least:
            break
        rows[position] = ~row if right else row
        change(data, components, scratch, int(right), row, JOIN)
    return log_probability


@managed_kernel
def split_merge(
    data: Data,
    components: Components,
    scratch: Scratch,
    partition: Partition,
    used: int,
    log_alpha: float,
    proposals: int,
    rng: np.random.Generator,
) -> tuple[int, int, int]:
    """Propose to split or merge the components of random pairs of rows. Each proposal needs a free one.

    Return the number of components in use, and the splits and merges accepted.
    """
    labels, order, members, starts = partition
    rows = scratch.rows
    splits = merges = 0
    for _ in range(proposals):
        first = int(rng.random() * len(labels))
        second = (first + 1 + int(rng.random() * (len(labels) - 1))) % len(labels)
        left, right = labels[first], labels[second]
        rows[0], rows[1], count = first, second, 2
        for side in range(1 if left == right else 2):
            component = right if side else left
            for position in range(starts[component], starts[component + 1]):
                if members[position] != first and members[position] != second:
                    rows[count] = members[position]
                    count += 1
        threshold = math.log(1 - rng.random())

        if left == right:
            log_proposal = _allocate(data, components, scratch, labels, rows[:count], -math.inf, rng)
            gain = log_alpha + log_evidence(data, components, _LEFT) + log_evidence(data, components, _RIGHT)
            if gain - log_evidence(data, components, left) - log_proposal <= threshold:
                continue
            right = order[used]
            used += 1
            labels[second] = right
            for position in range(2, count):
                if rows[position] < 0:
                    labels[~rows[position]] = right
            splits += 1
        else:
            build(data, components, scratch, _BOTH, rows[:count])
            loss = log_alpha + log_evidence(data, components, left) + log_evidence(data, components, right)
            least = threshold + loss - log_evidence(data, components, _BOTH)
            # The reverse split's probability is at most 1, so most merges are refused without finding it.
            if least >= 0 or _allocate(data, components, scratch, labels, rows[:count], least, rng) <= least:
                continue
            for position in range(starts[right], starts[right + 1]):
                labels[members[position]] = left
            merges += 1
        components.scalars[left].changed = components.scalars[right].changed = 1
        used = settle(data, components, scratch, partition, used)
    return used, splits, merges
