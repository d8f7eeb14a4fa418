"""One collapsed Gibbs sweep. For word w of document d in view v:

    shared k:   (n_dv,shared + i_s)  (n_dk + a) / (n_d,shared + K a)       (n_vkw + b) / (n_vk + V_v b)
    private t:  (n_dv,private + i_p) (n_dvt + a) / (n_dv,private + T a)    (n_vtw + b) / (n_vt + V_v b)

n_dk and n_d,shared count over all views. The first K topics are the shared ones. With K = 0 the views are
independent, and each is an ordinary topic model.
"""

from typing import NamedTuple

import numpy as np

from dirichlens.arrays import Array, Floats
from dirichlens.mixture.kernels.compiling import inline, kernel
from dirichlens.mixture.kernels.simd import WIDTH, doubles, load, store, total
from dirichlens.topics.priors import Priors

_FEW = 16
"""Up to this many topics, vectors cost more than they save."""


class Tokens(NamedTuple):
    """Every use of a word, in order of document and then of view."""

    words: Array
    """Numbered through all views' vocabularies."""
    starts: Array
    """Where document d's view v starts, at d x views + v, and last where all end."""
    vocabularies: Array
    """Where each view's words start, and last where all end."""


class Counts(NamedTuple):
    of_words: Floats
    """Words x topics. Vectors are read from it, so `WIDTH` more values must follow its end."""
    of_views: Array
    """Views x topics."""
    of_documents: Array
    """Documents x views x topics."""


class Room(NamedTuple):
    """For each topic, and then zeros up to a whole number of vectors."""

    is_shared: Floats
    is_private: Floats
    in_document: Floats
    in_topic: Floats
    factor: Floats
    """All of a topic's weight that depends neither on the word nor on the role."""
    below: Floats
    lanes: Floats

    @classmethod
    def of(cls, shared: int, count: int) -> "Room":
        room = cls(*np.zeros((7, count + -count % WIDTH)))
        room.is_shared[:shared] = room.is_private[shared:count] = 1
        return room


@inline
def _draw_of_few(
    of_word: Floats, b: float, shared: int, roles: tuple[float, float], lot: float, room: Room
) -> np.uint64:
    """The roles' sums do not wait for each other. The lot picks a role, and then a topic within it."""
    in_shared = in_private = 0.0
    below, first_private, count = room.below, np.uint64(shared), np.uint64(len(of_word))
    for k in range(first_private):
        in_shared += (of_word[k] + b) * room.factor[k]
        below[k] = in_shared
    for k in range(first_private, count):
        in_private += (of_word[k] + b) * room.factor[k]
        below[k] = in_private
    in_shared *= roles[0]
    lot *= in_shared + roles[1] * in_private
    topic = np.uint64(0)
    for k in range(first_private):
        topic += np.uint64(roles[0] * below[k] <= lot)
    for k in range(first_private, count - np.uint64(1)):
        topic += np.uint64(roles[1] * below[k] <= lot - in_shared)
    return topic


@inline
def _draw_of_many(of_word: Floats, b: float, roles: tuple[float, float], lot: float, room: Room) -> np.uint64:
    """Topic k's weight is added up in lane k mod WIDTH. The lot picks a lane, and then a topic within it."""
    sums, below, lanes, last = doubles(0.0), room.below, room.lanes, len(room.below) - WIDTH
    for first in range(0, last + 1, WIDTH):
        role = load(room.is_shared, first) * doubles(roles[0]) + load(room.is_private, first) * doubles(
            roles[1]
        )
        sums = sums + role * (load(of_word, first) + doubles(b)) * load(room.factor, first)
        store(below, first, sums)
    lot *= total(sums)
    lane, passed = np.uint64(0), 0.0
    for each in range(WIDTH - 1):
        passed += below[np.uint64(last + each)]
        lanes[each + 1] = passed
        lane += np.uint64(passed <= lot)
    lot -= lanes[lane]
    topic = lane
    for first in range(0, last, WIDTH):
        topic += np.uint64(WIDTH * (below[np.uint64(first) + lane] <= lot))
    # Only rounding can reach the padding.
    return min(topic, np.uint64(len(of_word) - 1))


@kernel
def sweep(
    tokens: Tokens, topics: Array, counts: Counts, shared: int, priors: Priors, lots: Floats, room: Room
) -> None:
    """Draw each token's topic again, by its uniform number in `lots`."""
    of_words, of_views, of_documents = counts
    documents, views, count = of_documents.shape
    in_document, in_topic, factor = room.in_document, room.in_topic, room.factor
    for d in range(documents):
        for v in range(views):
            here, in_view = of_documents[d, v], of_views[v]
            a, b = priors.of_views[v, 0], priors.of_views[v, 1]
            i_s, i_p = priors.of_views[v, 2], priors.of_views[v, 3]
            smoothing = (tokens.vocabularies[v + 1] - tokens.vocabularies[v]) * b
            for each in range(count):
                in_document[each] = here[each] + (priors.shared if each < shared else a)
            shared_here = shared_elsewhere = 0
            for each in range(shared):
                shared_here += here[each]
            for other in range(views):
                for each in range(shared if other != v else 0):
                    in_document[each] += of_documents[d, other, each]
                    shared_elsewhere += of_documents[d, other, each]
            for each in range(count):
                in_topic[each] = in_view[each] + smoothing
                factor[each] = in_document[each] / in_topic[each]

            start, stop = tokens.starts[d * views + v], tokens.starts[d * views + v + 1]
            for at in range(np.uint64(start), np.uint64(stop)):
                of_word, k = of_words[np.uint64(tokens.words[at])], np.uint64(topics[at])
                of_word[k] -= 1
                in_view[k] -= 1
                here[k] -= 1
                in_document[k] -= 1
                in_topic[k] -= 1
                factor[k] = in_document[k] / in_topic[k]
                shared_here -= int(k < np.uint64(shared))

                # Both roles' weights are multiplied by both denominators, which saves two divisions.
                private_here = stop - start - 1 - shared_here
                to_shared = (shared_here + i_s) * (private_here + (count - shared) * a)
                to_private = (private_here + i_p) * (shared_here + shared_elsewhere + shared * priors.shared)
                roles = to_shared, to_private if shared else 1.0
                if count <= _FEW:
                    k = _draw_of_few(of_word, b, shared, roles, lots[at], room)
                else:
                    k = _draw_of_many(of_word, b, roles, lots[at], room)

                topics[at] = k
                of_word[k] += 1
                in_view[k] += 1
                here[k] += 1
                in_document[k] += 1
                in_topic[k] += 1
                factor[k] = in_document[k] / in_topic[k]
                shared_here += int(k < np.uint64(shared))
