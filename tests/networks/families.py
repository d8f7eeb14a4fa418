"""Tiny configurations of the main Hugging Face families. Each has WIDTH units in its hidden states."""

import copy
import json

import torch

from tests.networks import models
from tests.networks.models import transformers

WIDTH = 16
_WORDS = {"vocab_size": len(models.WORDS), "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
_BLOCKS = {"hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2}
_BERT = _BLOCKS | {"intermediate_size": 24}
_LLAMA = _BERT | {"num_key_value_heads": 1, "head_dim": 8}
_T5 = {"d_model": WIDTH, "d_kv": 4, "d_ff": 24, "num_layers": 2, "num_heads": 2}
_BART = {"d_model": WIDTH} | {
    f"{half}_{name}": value
    for half in ("encoder", "decoder")
    for name, value in (("layers", 2), ("attention_heads", 2), ("ffn_dim", 24))
}
# Sixteen patches, or maps of 16 x 16: no shape tells the units from the positions.
_VIT = _BERT | {"image_size": 32, "patch_size": 8}
_STAGES = {"hidden_sizes": [WIDTH, WIDTH], "depths": [1, 1]}
_TOWERS = {"text_config": _BERT | _WORDS, "vision_config": _VIT}
_SIGLIP2 = _TOWERS | {"vision_config": _BERT | {"patch_size": 4, "num_patches": 16}}
_GEMMA3 = {"text_config": _LLAMA | _WORDS, "vision_config": _VIT, "mm_tokens_per_image": 4}

TEXT = {
    name: settings if "text_config" in settings else settings | _WORDS
    for name, settings in {
        "bert": _BERT,
        "roberta": _BERT,
        "distilbert": _BLOCKS | {"hidden_dim": 24},
        "albert": _BERT | {"embedding_size": WIDTH},
        "deberta-v2": _BERT | {"relative_attention": True},
        "mpnet": _BERT,
        "modernbert": _BERT | {"cls_token_id": 2, "sep_token_id": 3},
        "convbert": _BERT | {"embedding_size": WIDTH},
        "longformer": _BERT | {"attention_window": 8},
        "xlnet": {"d_model": WIDTH, "n_layer": 2, "n_head": 2, "d_inner": 24},
        "gpt2": _BLOCKS,
        "opt": _BLOCKS | {"ffn_dim": 24, "word_embed_proj_dim": WIDTH},
        "llama": _LLAMA,
        "qwen3": _LLAMA,
        "mixtral": _LLAMA | {"num_local_experts": 2},
        "mamba": {"hidden_size": WIDTH, "num_hidden_layers": 2, "state_size": 2},
        "t5": _T5,
        "bart": _BART,
        "clip": _TOWERS,
        "siglip2": _SIGLIP2,
        "gemma3": _GEMMA3,
    }.items()
}
IMAGES = {
    "vit": _VIT,
    "vit_mae": _VIT,
    "beit": _VIT,
    "dinov2": _VIT,
    "dinov3_vit": _VIT,
    "swin": {
        "image_size": 32,
        "patch_size": 4,
        "embed_dim": WIDTH // 2,
        "depths": [1, 1],
        "num_heads": [2, 2],
        "window_size": 2,
    },
    "resnet": _STAGES | {"embedding_size": WIDTH},
    "convnext": _STAGES | {"num_stages": 2, "patch_size": 2},
    "detr": _BART
    | {"num_queries": 4, "backbone_config": _STAGES | {"model_type": "resnet", "embedding_size": WIDTH}},
    "clip": _TOWERS,
    "siglip2": _SIGLIP2,
    "gemma3": _GEMMA3,
}
_WAVES = _BERT | {
    "conv_dim": [8, 8],
    "conv_kernel": [10, 3],
    "conv_stride": [5, 2],
    "num_conv_pos_embeddings": 4,
    "num_conv_pos_embedding_groups": 2,
}
SPEECH = {
    "wav2vec2": _WAVES,
    "hubert": _WAVES | {"feat_extract_norm": "layer"},
    "wavlm": _WAVES,
    "whisper": _BART | _WORDS | {"num_mel_bins": 6, "max_source_positions": 10, "decoder_start_token_id": 2},
}
_CODEC = {
    "hidden_size": 8,
    "num_filters": 4,
    "upsampling_ratios": [2, 2],
    "codebook_size": 4,
    "codebook_dim": 8,
}
CODECS = {
    "encodec": _CODEC | {"num_lstm_layers": 1, "sampling_rate": 400, "target_bandwidths": [1.5]},
    "mimi": _CODEC
    | _LLAMA
    | {
        "hidden_size": 8,
        "num_hidden_layers": 1,
        "num_quantizers": 2,
        "upsample_groups": 8,
        "vector_quantization_hidden_dimension": 8,
    },
}
MORE_AXES = {
    "gemma3_text": _LLAMA | _WORDS,
    "gemma3n_text": _LLAMA
    | _WORDS
    | {
        "vocab_size_per_layer_input": len(models.WORDS),
        "hidden_size_per_layer_input": 4,
        "intermediate_size": [24, 24],
        "num_kv_shared_layers": 0,
        "laurel_rank": 4,
        "activation_sparsity_pattern": [0.0, 0.0],
        "layer_types": ["sliding_attention", "full_attention"],
    },
}

_SQUARE = {"size": {"height": 32, "width": 32}}
_PROCESSORS = {
    "dinov3_vit": {"image_processor_type": "DINOv3ViTImageProcessorFast", "do_center_crop": None} | _SQUARE,
    "detr": {"image_processor_type": "DetrImageProcessor", "size": {"shortest_edge": 32, "longest_edge": 48}},
    "siglip2": {"image_processor_type": "Siglip2ImageProcessor", "patch_size": 4, "max_num_patches": 16},
    "gemma3": {"image_processor_type": "Gemma3ImageProcessor"} | _SQUARE,
}


def build(family, among):
    config = transformers.AutoConfig.for_model(family, **copy.deepcopy(among[family]))
    return transformers.AutoModel.from_config(config).eval()


def save(folder, family, modality):
    build(family, TEXT if modality == "text" else IMAGES).save_pretrained(folder)
    if modality == "text":
        # Some families read any vocabulary as pieces of words, and know whole ones only as special tokens.
        return models.words(folder, extra_special_tokens=models.WORDS[5:])
    processor = _PROCESSORS.get(family, {"image_processor_type": "ViTImageProcessor"} | _SQUARE)
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return folder


def hidden_states(model, **inputs):
    with torch.no_grad():
        return model(**inputs, output_hidden_states=True).hidden_states
