"""The example experiment. It needs no download, and two cores finish it in about a minute."""

from dirichlens.options import FitOptions
from dirichlens.studies.options import CnnStudy

DEMO_NAME = "Demo: true and random labels on digits"
DEMO_NOTES = (
    "Two small CNNs learn scikit-learn's digits: one from the true labels, and one from shuffled labels "
    "that it can only memorise. Each point is one layer's activations on digits that neither has seen."
)
DEMO = CnnStudy(
    dataset="digits",
    architectures=("8x64",),
    conditions=("true", "random"),
    epochs=30,
    analysis=FitOptions(preset="quick"),
)
