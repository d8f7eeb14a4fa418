"""The dashboard's pages, and the /ui/ routes that feed them. A module's `router` is mounted by name."""

# Plotly and narwhals use these whenever they are in `sys.modules`, even half imported. Left to the first
# export or upload, their import would break any figure that another thread is drawing at that moment.
import pandas  # noqa: F401
import PIL.Image  # noqa: F401
import pyarrow  # noqa: F401
