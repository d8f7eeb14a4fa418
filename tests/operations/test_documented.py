"""The operations page against the code."""

import re
from pathlib import Path

from dirichlens_store.settings import GIB, MIB, Settings

PAGE = (Path(__file__).parents[2] / "docs/operations.md").read_text()


def shown(name, value):
    if isinstance(value, bool):
        return f"`{value}`".lower()
    if name.endswith("_bytes"):
        return f"{value // GIB} GiB" if value % GIB == 0 else f"{value // MIB} MiB"
    return f"`{value}`" if isinstance(value, str) else f"{value:,}".removesuffix(".0")


def test_every_setting_has_a_row_with_its_default():
    rows = re.findall(r"^\| `DIRICHLENS_(\w+)` \| (.+?) \| .+ \|$", PAGE, re.M)
    assert sorted(name.lower() for name, _ in rows) == sorted(Settings.model_fields)
    for name, default in rows:
        value = Settings.model_fields[name.lower()].default
        if isinstance(value, int | float | str) and value != "":
            assert default == shown(name.lower(), value), name


def test_every_metric_has_a_row(api):
    api.get("/api/v1/health")
    served = set(re.findall(r"^# TYPE (dirichlens_\w+)", api.get("/metrics").text, re.M))
    documented = set(re.findall(r"^\| `(dirichlens_\w+)`", PAGE, re.M))
    assert {name for name in served if not name.endswith("_created")} == documented
