"""Tiny Hugging Face models, built here so that no test downloads one."""

import json

import pytest
import torch

from dirichlens_torch import PretrainedStudy
from dirichlens_torch.pretrained.probe import PretrainedProbe
from dirichlens_torch.probing.activations import join

transformers = pytest.importorskip("transformers")

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "a", "cat", "dog", "sat", "ran", "far", "away"]
_SMALL = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}


def words(folder, **special):
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    transformers.BertTokenizer(vocab=vocabulary, **special).save_pretrained(folder)
    return folder


def _pixels(folder):
    settings = {"image_processor_type": "ViTImageProcessor", "size": {"height": 16, "width": 16}}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return folder


def bert(folder):
    config = transformers.BertConfig(vocab_size=len(WORDS), max_position_embeddings=16, **_SMALL)
    transformers.BertModel(config).save_pretrained(folder)
    return words(folder)


def gpt(folder):
    config = transformers.GPT2Config(vocab_size=len(WORDS), n_positions=16, n_embd=12, n_layer=2, n_head=2)
    transformers.GPT2Model(config).save_pretrained(folder)
    return words(folder, pad_token=None, eos_token="[SEP]", padding_side="left")


def vit(folder):
    transformers.ViTModel(transformers.ViTConfig(image_size=16, patch_size=8, **_SMALL)).save_pretrained(
        folder
    )
    return _pixels(folder)


def resnet(folder):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8, 12], depths=[1, 1])
    transformers.ResNetModel(config).save_pretrained(folder)
    return _pixels(folder)


def record(folder, data, **settings):
    study = PretrainedStudy(model=str(folder), **settings)
    with PretrainedProbe(study, data, torch.device("cpu")) as probe:
        parts = [probe.record(start) for start in range(0, probe.count, study.batch_size)]
        return {each.point.name: each.values for each in probe.recordings(join(parts))}


def configure(folder, file="config.json", **changes):
    settings = json.loads((folder / file).read_text())
    (folder / file).write_text(json.dumps(settings | changes))


def cached(hub, name):
    """The folder in which the hub's client keeps this model's main branch."""
    repository, commit = hub / f"models--{name.replace('/', '--')}", "0" * 40
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text(commit)
    return repository / "snapshots" / commit


def sentences(count):
    return [" ".join(WORDS[5 + (n * k + n // 8 + k) % 8] for k in range(1 + n % 7)) for n in range(count)]
