"""What a Gaussian-process analysis calls its files and its progress records. Reading them needs no torch."""

VIEWS, SKETCH = "inputs", "sketch"
BOUND = "bound"
