"""What changed between two networks, on the same examples."""

from collections.abc import Sequence

from dirichlens.findings.evidence import Contrast, LayerChange
from dirichlens.findings.phrases import Places, nats, sentence


def of_changes(layers: Sequence[LayerChange], noun: str) -> list[str]:
    """Which layers changed, and what followed. The intervals must allow for the number of layers already."""
    places = Places(noun, [each.layer for each in layers])
    likeness = [_on_likeness(layers, places, status) for status in ("unchanged", "changed", "rewritten")]
    coarse = all(each.coarse for each in layers)
    scores = [None if it.status == "unchanged" else it.coarse if coarse else it.fine for it in layers]
    effects = [
        _on_contrasts([each.probe for each in layers], places, "a linear probe's accuracy"),
        _on_contrasts(scores, places, f"the {'coarse' if coarse else 'fine'} score", in_nats=True),
    ]
    at = max(range(len(layers)), key=lambda at: layers[at].regrouped)
    if count := layers[at].regrouped:
        effects.append(
            sentence(f"{places.one(at)}, {count:,} of the {layers[at].rows:,} examples joined other clusters")
        )
    return [" ".join(filter(None, said)) for said in (likeness, effects) if any(said)]


def unchecked(layers: Sequence[LayerChange], noun: str) -> list[str]:
    places, found = Places(noun, [each.layer for each in layers]), []
    if unknown := [at for at, each in enumerate(layers) if each.cka is None]:
        found.append(sentence(f"{places.some(unknown)} there is no CKA, so a change may have been missed"))
    if not any(each.probe for each in layers):
        found.append(
            "There is no probe accuracy, which needs labels, so the effect on a task was not checked."
        )
    return [*found, "Changes were checked on these examples alone, and may differ on other kinds of input."]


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
        moved = f"{'at most ' * (len(alike) > 1)}{values(largest(alike), alike)}"
        found.append(
            sentence(f"{places.some(alike)}, any change in {subject} is small or could be chance ({moved})")
        )
    if unlike := [at for at in contrasts if at not in alike]:
        found += [
            sentence(f"{subject} could not be compared {places.some(unlike)}"),
            str(contrasts[unlike[0]].obstacle),
        ]
    return " ".join(found)
