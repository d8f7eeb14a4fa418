"""Three real Hugging Face models, analysed layer by layer. It downloads about 450 MB.

    python -m benchmarks.pretrained_models

The images are Fashion-MNIST's. The text is sentences from Python's own help.
"""

import re
import tempfile
from pathlib import Path
from pydoc_data.topics import topics

from dirichlens_torch import PretrainedStudy, run_study

SETTINGS = {"dataset": "fashion-mnist", "probe_examples": 200, "analysis": {"dims": 8, "sweeps": 100}}


def main():
    text = " ".join(" ".join(topics.values()).split())
    sentences = sorted(set(re.findall(r"(?<=\. )[A-Z][A-Za-z ,]{40,160}\.", text)))
    with tempfile.TemporaryDirectory() as folder:
        lines = Path(folder, "lines.txt")
        lines.write_text("\n".join(sentences), "utf-8")
        models = {
            "distilbert/distilbert-base-uncased": lines,
            "microsoft/resnet-50": None,
            "facebook/dinov2-small": None,
        }
        for model, data in models.items():
            result = run_study(
                PretrainedStudy(model=model, controls=(), **SETTINGS), data=data, progress=False
            )
            print(model, *(f"{name} failed: {cause}" for name, cause in result.failures.items()), sep="\n")
            for name, fit in result.fits.items():
                print(f"  {name}, {fit.prepared.projection.columns} units: {fit}", flush=True)


if __name__ == "__main__":
    main()
