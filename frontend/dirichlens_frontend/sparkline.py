"""The small curve beside each experiment in the list."""

from collections.abc import Mapping, Sequence

from dirichlens.figures.curve_data import in_order

WIDTH, HEIGHT = 132, 36
_MARGIN = 4


def sparkline(curves: Mapping[str, Sequence[tuple[float, float]]]) -> list[list[tuple[float, float]]]:
    """Each condition's points in a WIDTH x HEIGHT box. Positions are evenly spaced, which suits beta too."""
    positions = sorted({position for curve in curves.values() for position, _ in curve})
    values = [0, *(value for curve in curves.values() for _, value in curve)]
    low, span = min(values), max(values) - min(values) or 1
    across = {
        position: index / (len(positions) - 1) if len(positions) > 1 else 0.5
        for index, position in enumerate(positions)
    }

    def placed(share: float, length: int) -> float:
        return round(_MARGIN + share * (length - 2 * _MARGIN), 1)

    return [
        [
            (placed(across[position], WIDTH), placed(1 - (value - low) / span, HEIGHT))
            for position, value in curves[name]
        ]
        for name in in_order(curves)
    ]
