"""Showing lines of text to a pretrained model."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dirichlens.arrays import Array
from dirichlens.studies.options import PretrainedStudy
from dirichlens_torch.pretrained.loading import SAFELY, explained
from dirichlens_torch.pretrained.recording import ModelRecorder
from dirichlens_torch.probing.activations import Activations, take

_WORTH_A_PASS = 150
"""Tokens of padding that another forward pass must save."""


class TextRecorder(ModelRecorder):
    """A model together with its tokenizer."""

    def __init__(self, name: str, folder: Path, model: Any, study: PretrainedStudy) -> None:
        # SigLIP is trained on lines padded to one length, with no mask, and sums up at the last position.
        self._at_full_length = model.config.model_type.startswith("siglip")
        super().__init__(model, study, "together" if self._at_full_length else "auto")
        with explained(f"The model {name} has no usable preprocessing for text"):
            self._tokenizer = load_tokenizer(folder)
        self._most_asked = most = study.max_tokens
        self._longest = min(self._tokenizer.model_max_length, _positions(model) or most, most)
        if self._at_full_length:
            self._mask = lambda _: self._real

    def record(self, examples: list[str]) -> Activations:
        tokens = self._tokens(examples)
        order, batches = self._grouped(tokens)
        rows = self._extract(batches)
        rows.example = order[rows.example]
        rows = take(rows, np.argsort(rows.example, kind="stable"))
        rows._length = tokens["attention_mask"].sum(1).numpy()[rows.example]
        # A model may add tokens of its own, or merge some. The tokenizer's places are then not its rows'.
        count = tokens["attention_mask"].sum() - len(examples) * bool(self.layers.skips_first)
        if "offset_mapping" in tokens and rows.position is not None and len(rows.position) == count:
            rows._spans = spans = tokens["offset_mapping"].numpy()[rows.example, rows.position]
            closing = (spans[:, 1] == 0) & (rows.position > 0)
            spans[closing] = np.array(list(map(len, examples)))[rows.example[closing], None]
        return rows

    def count_cut(self, lines: list[str]) -> int:
        """How many of these have more tokens than are shown to the model."""
        tokens = self._tokenizer(lines, truncation=True, max_length=self._longest + 1)
        return sum(len(ids) > self._longest for ids in tokens["input_ids"])

    def on_cutting(self, cut: int, count: int) -> str:
        said = f"Cut {cut:,} of the {count:,} texts to their first {self._longest:,} tokens"
        if self._longest < self._most_asked:
            return f"{said}, which is the most that the model takes, whatever max_tokens is."
        return f"{said}. Raise max_tokens to keep more."

    def _tokens(self, lines: list[str]) -> Any:
        return self._tokenizer(
            lines,
            padding=True,
            truncation=True,
            max_length=self._longest,
            return_attention_mask=True,
            return_offsets_mapping=self._rows.pool == "tokens" and self._tokenizer.is_fast,
            return_tensors="pt",
        )

    def _batches(self, examples: list[str]) -> list[dict[str, Tensor]]:
        return self._grouped(self._tokens(examples))[1]

    def _grouped(self, tokens: Any) -> tuple[Array, list[dict[str, Tensor]]]:
        """The batches, and the order in which they hold the lines."""
        ids, real = tokens["input_ids"], tokens["attention_mask"]
        if self._at_full_length:
            margin = (0, _positions(self._model) - ids.shape[1])
            self._real = functional.pad(real, margin)
            padded = functional.pad(ids, margin, value=self._tokenizer.pad_token_id)
            return np.arange(len(ids)), [{"input_ids": padded}]
        # On a CPU padding costs as much as text does, so lines of like length go through together.
        lengths = real.sum(1).numpy()
        order, starts = np.argsort(-lengths, kind="stable"), [0]
        for place, row in enumerate(order if self._model.device.type == "cpu" else ()):
            if (lengths[order[starts[-1]]] - lengths[row]) * (len(order) - place) > _WORTH_A_PASS:
                starts.append(place)
        cuts = [(group, slice(lengths[group[0]])) for group in np.split(order, starts[1:])]
        return order, [_batch(ids[cut], real[cut]) for cut in cuts]


def _batch(ids: Tensor, real: Tensor) -> dict[str, Tensor]:
    return {"input_ids": ids, "attention_mask": real}


def load_tokenizer(folder: Path) -> Any:
    from transformers import AutoTokenizer

    # Padding on the left would shift the positions of the real tokens.
    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="right", **SAFELY)
    # Without its files, transformers makes a tokenizer to which every word is unknown.
    files = {"tokenizer.json", *tokenizer.vocab_files_names.values()}
    if tokenizer.vocab_files_names and not any((folder / file).is_file() for file in files):
        raise ValueError("its tokenizer's files are missing. Save the tokenizer beside the model.")
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
    return tokenizer


def _positions(model: Any) -> int:
    """The most tokens that the model has positions for, or 0 if it has no limit."""
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    if isinstance(table, torch.nn.Embedding) and table.padding_idx is not None:
        return (
            table.num_embeddings - table.padding_idx - 1
        )  # RoBERTa's kin count on from the padding's index.
    return max(getattr(model.config, "max_position_embeddings", None) or 0, 0)  # XLNet's is -1.
