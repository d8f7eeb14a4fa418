"""What changed between two networks, on the same examples."""

from collections.abc import Sequence

from dirichlens.findings.evidence import Contrast, LayerChange
from dirichlens.findings.phrases import Places, nats, sentence


def of_changes(layers: Sequence[LayerChange], noun: str = "layer") -> list[str]:
    """The intervals must allow for the number of layers already."""
    places = Places(noun, [each.layer for each in layers])
    found = [_on_likeness(layers, places, status) for status in ("unchanged", "changed", "rewritten")]
    found.append(_on_contrasts([each.probe for each in layers], places, "a linear probe's accuracy"))
    moved = [at for at, each in enumerate(layers) if each.status != "unchanged"]
    coarse = all(each.coarse for each in layers)
    scores = [
        (each.coarse if coarse else each.fine) if at in moved else None for at, each in enumerate(layers)
    ]
    found.append(_on_contrasts(scores, places, f"the {'coarse' if coarse else 'fine'} score", in_nats=True))
    if (most := layers[at := max(range(len(layers)), key=lambda at: layers[at].regrouped)]).regrouped:
        found.append(
            sentence(
                f"{places.one(at)}, {most.regrouped:,} of the {most.rows:,} examples joined other clusters"
            )
        )
    if unknown := [at for at, each in enumerate(layers) if each.cka is None]:
        found.append(
            sentence(f"{places.some(unknown)} there is no CKA, so a change there may have been missed")
        )
    if not any(each.probe for each in layers):
        found.append(
            "There is no probe accuracy, which needs labels, so the effect on a task was not checked."
        )
    found.append("Other examples were not checked, and a layer can change for inputs that are unlike these.")
    return list(filter(None, found))


def _on_likeness(layers: Sequence[LayerChange], places: Places, status: str) -> str:
    likeness = {
        at: it.likeness for at, it in enumerate(layers) if it.status == status and it.likeness is not None
    }
    if not likeness:
        return ""
    at, among = min(likeness, key=likeness.__getitem__), list(likeness)
    value = f"{likeness[at]:.{3 if likeness[at] > 0.9 else 2}f}"
    value += " without the dominant units" * (likeness[at] != layers[at].cka)
    if status == "unchanged":
        return sentence(
            f"{places.some(among)}, the representation is practically unchanged (CKA "
            f"{'at least ' * (len(among) > 1)}{value}, where 1 is identical up to rotation and scale)"
        )
    verb = "has changed in part" if status == "changed" else "was rewritten"
    return sentence(
        f"{places.some(among)}, the representation {verb} (CKA {'down to ' * (len(among) > 1)}{value}"
        f"{places.example(at, among)})"
    )


def _on_contrasts(
    every: Sequence[Contrast | None], places: Places, subject: str, *, in_nats: bool = False
) -> str:
    contrasts = {at: each for at, each in enumerate(every) if each}
    signs = {at: it.sign if in_nats else it.real * (1 if it.mean > 0 else -1) for at, it in contrasts.items()}

    def values(at: int, among: Sequence[int]) -> str:
        first, second = contrasts[at].first, contrasts[at].second
        both = f"{nats(first)} to {nats(second)} nats" if in_nats else f"{first:.0%} to {second:.0%}"
        return f"from {both}{places.example(at, among)}"

    def largest(among: Sequence[int]) -> int:
        return max(among, key=lambda at: abs(contrasts[at].mean))

    found = [
        sentence(f"{subject} {verb} {places.some(among)} ({values(largest(among), among)})")
        for sign, verb in ((1, "rose"), (-1, "fell"))
        if (among := [at for at in signs if signs[at] == sign])
    ]
    if (alike := [at for at, each in contrasts.items() if each.obstacle is None]) and not found:
        moved = f"it went {'at most ' * (len(alike) > 1)}{values(largest(alike), alike)}"
        found.append(sentence(f"{subject} did not clearly change {places.some(alike)} ({moved})"))
    if unlike := [at for at in contrasts if at not in alike]:
        found += [
            sentence(f"{subject} could not be compared {places.some(unlike)}"),
            str(contrasts[unlike[0]].obstacle),
        ]
    return " ".join(found)
