"""How fast text tables are read, against ``pandas.read_csv``: ``python -m benchmarks.text_tables``.

Each figure is the least CPU time of five turns, in which the two readers alternate. Above 1, Dirichlens is
the faster.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import dirichlens as dl

TURNS = 5


def frame(rows, columns, dtype=np.float32):
    return pd.DataFrame(np.random.default_rng(0).standard_normal((rows, columns)).astype(dtype))


def labelled(table, words):
    return table.assign(label=np.resize(words, len(table)))


# A table, how it is saved, and its delimiter.
TABLES = {
    "wide, 100 x 7,680": lambda: (frame(100, 7680), {}, ","),
    "wide, 100 x 7,680, float64": lambda: (frame(100, 7680, np.float64), {}, ","),
    "2,000 x 768, with its index": lambda: (frame(2000, 768), {"index": True}, ","),
    "tall, 50,000 x 32": lambda: (frame(50_000, 32), {}, ","),
    "tall, 50,000 x 32, four decimals": lambda: (frame(50_000, 32), {"float_format": "%.4f"}, ","),
    "tall, 50,000 x 32, with labels": lambda: (labelled(frame(50_000, 32), ["cat", "dog"]), {}, ","),
    "tall, 50,000 x 32, quoted labels": lambda: (labelled(frame(50_000, 32), ["a, b", "c, d"]), {}, ","),
    "tall, 50,000 x 32, spaces": lambda: (frame(50_000, 32), {}, " "),
    "narrow, 200,000 x 8": lambda: (frame(200_000, 8), {}, ","),
    "narrow, 500,000 x 2": lambda: (frame(500_000, 2), {}, ","),
}


def cpu_seconds(read, *arguments, **options):
    began = time.process_time()
    read(*arguments, **options)
    return time.process_time() - began


def main(path):
    print(f"{'table':36} {'MB':>5} {'pandas MB/s':>12} {'Dirichlens MB/s':>16} {'ratio':>6}")
    for name, make in TABLES.items():
        table, saving, delimiter = make()
        table.to_csv(path, sep=delimiter, **{"index": False} | saving)
        np.testing.assert_allclose(dl.read(path)[0].values, table.select_dtypes("number"), atol=1e-4)
        turns = [
            (cpu_seconds(pd.read_csv, path, sep=delimiter), cpu_seconds(dl.read, path)) for _ in range(TURNS)
        ]
        (theirs, ours), size = np.min(turns, axis=0), path.stat().st_size / 1e6
        print(f"{name:36} {size:5.0f} {size / theirs:12.0f} {size / ours:16.0f} {theirs / ours:6.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch, "table.csv"))
