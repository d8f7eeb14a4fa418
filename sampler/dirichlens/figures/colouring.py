"""An attribute as colours."""

from collections.abc import Mapping

from dirichlens.arrays import Array
from dirichlens.attributes import LABEL, MISSING, Bins, is_numeric, named
from dirichlens.figures.style import PALETTE
from dirichlens.fitting.fit import Fit
from dirichlens.mixture.identities import LabelCodes
from dirichlens.origins import attributes_of


def colours_of(attributes: Mapping[str, Array], name: str) -> LabelCodes:
    """Numbers go in quantile bins, from the least. Of many categories, the rare ones share a colour."""
    column = named(attributes, name)
    if is_numeric(column):
        bins = Bins.of(column, few=len(PALETTE) - 1)
        return LabelCodes(bins.names, bins.codes)
    names, codes = LabelCodes.of(column)
    return LabelCodes([each or MISSING for each in names], codes)


def colours_for(fit: Fit, colour: str | None, *, by_label: bool = True) -> LabelCodes | None:
    """For its modelled rows. Without a `colour` they are the labels, if there are any."""
    if colour is None or (colour == LABEL and fit.user_labels is not None):
        return (
            LabelCodes.of(fit.user_labels) if fit.user_labels is not None and (colour or by_label) else None
        )
    return colours_of(attributes_of(fit._origins and fit._origins.take(fit.rows), fit.user_labels), colour)
