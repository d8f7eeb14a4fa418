"""Showing lines of text to a pretrained model."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dirichlens.studies.options import PretrainedStudy
from dirichlens_torch.pretrained.loading import SAFELY, explained
from dirichlens_torch.pretrained.recording import ModelRecorder
from dirichlens_torch.probing.activations import Activations, take

# As a share of a row's length. Rounding alone reaches a tenth of this in GPT-2.
_TOLERANCE = 1e-4
_WORTH_A_PASS = 150
"""Tokens of padding that another forward pass must save."""


class TextRecorder(ModelRecorder):
    """A model together with its tokenizer."""

    def __init__(self, name: str, folder: Path, model: Any, study: PretrainedStudy) -> None:
        super().__init__(model, study)
        max_tokens = study.max_tokens
        with explained(f"The model {name} has no usable preprocessing for text"):
            self._tokenizer = _load_tokenizer(folder)
        self._longest = min(self._tokenizer.model_max_length, _positions(model) or max_tokens, max_tokens)
        self._ignores_padding: bool | None = None

    def record(self, lines: list[str]) -> Activations:
        """Each layer's rows for each line, the same whichever lines come with it."""
        tokens = self._tokenizer(
            lines,
            padding=True,
            truncation=True,
            max_length=self._longest,
            return_attention_mask=True,
            return_offsets_mapping=self._rows.pool == "tokens" and self._tokenizer.is_fast,
            return_tensors="pt",
        )
        rows = self._run(tokens["input_ids"], tokens["attention_mask"])
        # A model may add tokens of its own, or merge some. The tokenizer's places are then not its rows'.
        count = tokens["attention_mask"].sum() - len(lines) * self._rows.skip_first_token
        if "offset_mapping" in tokens and rows.position is not None and len(rows.position) == count:
            rows._spans = spans = tokens["offset_mapping"].numpy()[rows.example, rows.position]
            closing = (spans[:, 1] == 0) & (rows.position > 0)
            spans[closing] = np.array(list(map(len, lines)))[rows.example[closing], None]
        return rows

    def _run(self, ids: Tensor, real: Tensor) -> Activations:
        if self._model.config.model_type.startswith("siglip"):
            return self._at_full_length(ids, real)
        lengths = real.sum(1).tolist()
        alone = [
            _batch(ids[None, row, :length], real[None, row, :length]) for row, length in enumerate(lengths)
        ]
        if self._ignores_padding is not False:
            together = self._by_length(ids, real)
            # Convolutions over the tokens, as in ConvBERT, or FNet's Fourier transform let padding in.
            if self._ignores_padding is None and min(lengths) < max(lengths):
                row = lengths.index(min(lengths))
                self._ignores_padding = _agree(together, row, self._extract(alone[row]))
            if self._ignores_padding is not False:
                return together
        return self._extract(alone)

    def _by_length(self, ids: Tensor, real: Tensor) -> Activations:
        """On a CPU padding costs as much as text does, so lines of like length go through together."""
        lengths = real.sum(1).numpy()
        order, starts = np.argsort(-lengths, kind="stable"), [0]
        for place, row in enumerate(order if self._model.device.type == "cpu" else ()):
            if (lengths[order[starts[-1]]] - lengths[row]) * (len(order) - place) > _WORTH_A_PASS:
                starts.append(place)
        cuts = [(group, slice(lengths[group[0]])) for group in np.split(order, starts[1:])]
        rows = self._extract([_batch(ids[cut], real[cut]) for cut in cuts])
        rows.example = order[rows.example]
        return take(rows, np.argsort(rows.example, kind="stable"))

    def _at_full_length(self, ids: Tensor, real: Tensor) -> Activations:
        """SigLIP is trained on lines padded to one length, with no mask, and sums up at the last position."""
        margin = (0, _positions(self._model) - ids.shape[1])
        padded = {"input_ids": functional.pad(ids, margin, value=self._tokenizer.pad_token_id)}
        return self._extract(padded, lambda _: functional.pad(real, margin))


def _batch(ids: Tensor, real: Tensor) -> dict[str, Tensor]:
    return {"input_ids": ids, "attention_mask": real}


def _agree(together: Activations, row: int, alone: Activations) -> bool:
    return all(
        np.linalg.norm(values[together.example == row] - alone[name])
        <= _TOLERANCE * np.linalg.norm(alone[name])
        for name, values in together.items()
        if name in alone
    )


def _load_tokenizer(folder: Path) -> Any:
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
