"""Write `saved/` with the programs that are too heavy to install for the tests.

`python -m tests.files.make_saved` needs R, Java, and `pip install pyspark gensim tensorboardX openpyxl`.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tests.files.example import ANIMALS, SAVED, SPARSE, WORDS, X


def spark():
    from pyspark.ml.linalg import Vectors
    from pyspark.sql import SparkSession

    def vector(row, sparse):
        return Vectors.sparse(4, row.nonzero()[0], row[row != 0]) if sparse else Vectors.dense(row)

    session = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    session = session.config("spark.driver.host", "127.0.0.1").getOrCreate()
    for name, sparse in {"dense": [False] * 30, "sparse": [True] * 30, "mixed": [False, True] * 15}.items():
        rows = [(float(n % 3), vector(SPARSE[n], sparse[n])) for n in range(30)]
        # The first partition is empty, and Spark writes a file for it all the same.
        parts = session.sparkContext.parallelize([[], rows[:20], rows[20:]], 3).flatMap(list)
        parts.toDF(["label", "features"]).write.parquet(str(SAVED / f"spark-{name}"))
    session.stop()


def r():
    script = f"""
        frame <- data.frame(matrix(c({", ".join(map(str, SPARSE.ravel()))}), 30, byrow = TRUE))
        frame$animal <- factor(rep(c("cat", "dog", "owl"), 10))
        write.csv(frame, "r-write-csv.csv")
        write.csv2(frame, "r-write-csv2.csv")
        write.table(frame, "r-write-table.txt")
    """
    subprocess.run(["Rscript", "-"], input=script, text=True, cwd=SAVED, check=True)


def gensim():
    from gensim.models import KeyedVectors

    vectors = KeyedVectors(4, dtype=np.float64)
    vectors.add_vectors(WORDS, X)
    vectors.save_word2vec_format(str(SAVED / "gensim.vec"))


def projector():
    from tensorboardX import SummaryWriter

    two = {"metadata": list(zip(WORDS, ANIMALS, strict=True)), "metadata_header": ["word", "animal"]}
    for name, metadata in {"one-column": {"metadata": ANIMALS}, "two-columns": two}.items():
        with tempfile.TemporaryDirectory() as logs, SummaryWriter(logs) as writer:
            writer.add_embedding(X, **metadata)
            shutil.copytree(next(Path(logs).rglob("tensors.tsv")).parent, SAVED / f"projector-{name}")


def spreadsheet():
    from openpyxl import Workbook

    book = Workbook()
    for row in X.tolist():
        book.active.append(row)
    book.save(SAVED / "openpyxl.xlsx")


if __name__ == "__main__":
    shutil.rmtree(SAVED, ignore_errors=True)
    SAVED.mkdir()
    for write in (spark, r, gensim, projector, spreadsheet):
        write()
