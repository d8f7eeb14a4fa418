"""The docs' example of what fine-tuning changed, on a small DistilBERT whose last block was rewritten."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from tests.networks import models
from tests.networks.models import transformers

PAGE = Path(__file__).parents[2] / "docs/evidence.md"
NAME = "distilbert/distilbert-base-uncased"


def test_the_example_finds_the_rewritten_block_and_no_other(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    small = {"dim": 8, "n_layers": 2, "n_heads": 2, "hidden_dim": 16, "max_position_embeddings": 16}
    config = transformers.DistilBertConfig(vocab_size=len(models.WORDS), **small)
    tuned = transformers.DistilBertForSequenceClassification(config)
    # The example names its models, and a study takes folders of those names before it asks the hub.
    tuned.distilbert.save_pretrained(models.words(Path(NAME)))
    for weights in tuned.distilbert.transformer.layer[-1].ffn.parameters():
        torch.nn.init.normal_(weights)
    tuned.save_pretrained(models.words(Path(f"{NAME}-finetuned-sst-2-english")))
    texts = [" ".join(words) for words in np.random.default_rng(0).choice(models.WORDS[5:], (40, 6))]
    pd.DataFrame({"text": texts, "label": ["cat" in text for text in texts]}).to_csv("texts.csv", index=False)

    exec(re.search(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1], found := {})
    assert found["table"]["status"].tolist() == ["unchanged", "unchanged", "rewritten"]
    printed = capsys.readouterr().out
    assert 'Up to layer "transformer.layer.0", the representation is practically unchanged' in printed
    assert 'In layer "transformer.layer.1", the representation was rewritten' in printed
    assert "more structure than its untrained control" not in printed
