"""Hugging Face's families, from tiny configurations: through a study's loading, and through `extract`."""

import copy
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from dirichlens import InputError
from dirichlens_torch import PretrainedStudy, extract
from dirichlens_torch.pretrained.probe import PretrainedProbe
from tests.networks import families, models
from tests.networks.families import IMAGES, SPEECH, TEXT, WIDTH, build, hidden_states
from tests.networks.files import pets, write
from tests.networks.models import record, transformers

CPU = torch.device("cpu")
LINES = models.sentences(9)[1:]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    contents = {"text": "\n".join(LINES).encode(), "images": pets(8)}
    folder = write(tmp_path_factory.mktemp("data"), contents)
    return {modality: folder / modality for modality in contents}


def close(found, expected):
    expected = np.asarray(expected)
    assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())


def padded_ids(lengths):
    real = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return {
        "input_ids": torch.randint(5, len(models.WORDS), real.shape) * real,
        "attention_mask": real.long(),
    }


@pytest.mark.parametrize(
    ("modality", "family"), [*(("text", name) for name in TEXT), *(("images", name) for name in IMAGES)]
)
def test_a_study_gives_each_example_its_own_row_of_the_hidden_size(tmp_path, data, modality, family):
    folder = families.save(tmp_path, family, modality)
    with PretrainedProbe(PretrainedStudy(model=str(folder), batch_size=8), data[modality], CPU) as probe:
        together, again = probe.record(0), probe.record(0)
        probe.study = probe.study.model_copy(update={"batch_size": 1})
        alone = [probe.record(row) for row in range(8)]

    layers = [name for name in together if not name.startswith(("pooler", "head"))]
    assert len(layers) == (8 if family == "detr" else 4 if family == "albert" else 3), layers
    assert [together[name].shape for name in layers[1:]] == [(8, WIDTH)] * len(layers[1:])
    for name, values in together.items():
        assert len(np.unique(values, axis=0)) == 8, name
        assert_array_equal(again[name], values)
        close(np.concatenate([part[name] for part in alone]), values)


@pytest.mark.parametrize("family", ["xlnet", "longformer", "albert", "llama"])
@pytest.mark.parametrize("lengths", [(5, 2, 3, 5, 1), (5, 5)])
def test_text_layers_are_the_hidden_states_of_the_real_tokens(family, lengths):
    model, batch = build(family, TEXT), padded_ids(lengths)
    found = extract(model, batch)
    blocks = [values for name, values in found.items() if "layer" in name]
    for row, length in enumerate(lengths):
        states = hidden_states(model, input_ids=batch["input_ids"][None, row, :length])
        for values, state in zip(blocks, states[1:], strict=True):
            if family != "llama" or values is blocks[0]:  # Llama reports its last state after a further norm.
                close(values[row], state[0].mean(0))


@pytest.mark.parametrize("side", [32, 20], ids=["as wide as it has channels", "narrower"])
def test_convnexts_norms_and_blocks_are_averaged_over_space(side):
    model, pixels = build("convnext", IMAGES), torch.randn(3, 3, side, side)
    block = "encoder.stages.0.layers.0"
    names = ["embeddings.layernorm", "embeddings", f"{block}.layernorm", block, "encoder.stages.0"]
    found = extract(model, [pixels], [*names, "encoder.stages.1.downsampling_layer.0"])

    embedded, staged, _ = hidden_states(model, pixel_values=pixels)
    with torch.no_grad():
        inner = model.get_submodule(block)
        inside = inner.layernorm(inner.dwconv(embedded).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        normed = model.encoder.stages[1].downsampling_layer[0](staged)
    for values, maps in zip(
        found.values(), (embedded, embedded, inside, staged, staged, normed), strict=True
    ):
        close(values, maps.mean((2, 3)))


def test_vit_mae_is_shown_every_patch_unless_the_batch_chooses_which():
    model, pixels = build("vit_mae", IMAGES), torch.randn(3, 3, 32, 32)
    unmasked = copy.deepcopy(model)
    unmasked.embeddings.config.mask_ratio = 0.0
    noise = torch.rand(3, 16)

    whole = extract(model, [pixels])
    chosen = extract(model, {"pixel_values": pixels, "noise": noise})

    first = list(whole)[1]
    close(whole[first], hidden_states(unmasked, pixel_values=pixels)[1].mean(1))
    close(chosen[first], hidden_states(model, pixel_values=pixels, noise=noise)[1].mean(1))
    assert hidden_states(model, pixel_values=pixels)[1].shape == (3, 5, WIDTH)


@pytest.mark.parametrize(
    ("family", "table"),
    [
        ("gpt2", "wpe"),
        ("opt", "decoder.embed_positions"),
        ("roberta", "embeddings.position_embeddings"),
        ("mpnet", "encoder.relative_attention_bias"),
    ],
)
@pytest.mark.parametrize("lengths", [[(4,), (3,)], [(4, 2, 3, 4)], [(2, 2)], [(5, 3)]], ids=str)
def test_tables_of_positions_are_not_examples(family, table, lengths):
    model, batches = build(family, TEXT), list(map(padded_ids, lengths))
    assert table not in extract(model, batches)
    with pytest.raises(InputError, match=table):
        extract(model, batches, [table])


@pytest.mark.parametrize("family", ["wav2vec2", "hubert", "wavlm"])
def test_padded_speech_gives_the_rows_of_each_recording_alone(family):
    model, lengths = build(family, SPEECH), (200, 120, 75)
    real = torch.arange(200) < torch.tensor(lengths)[:, None]
    sound = torch.randn(3, 200) * real

    found = extract(model, {"input_values": sound, "attention_mask": real.long()})

    assert list(found) == list(extract(model, [sound]))
    for row, length in enumerate(lengths):
        states = hidden_states(model, input_values=sound[None, row, :length])
        close(found["encoder.layers.0"][row], states[1][0].mean(0))


def test_whispers_silence_is_left_out_and_its_decoder_has_a_mask_of_its_own():
    model = build("whisper", SPEECH)
    heard = torch.arange(20) < torch.tensor([[20], [8]])
    said = padded_ids((3, 7))
    batch = {"input_features": torch.randn(2, 6, 20), "attention_mask": heard.long()}
    batch |= {f"decoder_{name}": value for name, value in said.items()}

    found = extract(model, batch)

    with torch.no_grad():
        states = model(**batch, output_hidden_states=True)
    close(found["encoder.layers.0"][1], states.encoder_hidden_states[1][1, :4].mean(0))
    close(found["decoder.layers.0"][0], states.decoder_hidden_states[1][0, :3].mean(0))


def test_the_texts_mask_is_not_applied_to_as_many_patches():
    model, pixels = build("clip", IMAGES), torch.randn(2, 3, 32, 32)
    found = extract(model, padded_ids((17, 4)) | {"pixel_values": pixels})
    close(
        found["vision_model.encoder.layers.0"],
        hidden_states(model.vision_model, pixel_values=pixels)[1].mean(1),
    )


def test_siglip2_leaves_out_the_patches_that_pad_an_image(tmp_path, data):
    folder = families.save(tmp_path, "siglip2", "images")
    models.configure(folder, "preprocessor_config.json", max_num_patches=18)
    with PretrainedProbe(PretrainedStudy(model=str(folder)), data["images"], CPU) as probe:
        processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
        inputs = processor(images=probe.examples.fetch(0), return_tensors="pt")
        real = inputs["pixel_attention_mask"][0].bool()
        assert not real.all()
        close(
            probe.record(0)["encoder.layers.0"][0], hidden_states(probe.model, **inputs)[1][0, real].mean(0)
        )


def test_siglips_lines_are_padded_as_in_its_training(tmp_path, data):
    folder = families.save(tmp_path, "siglip2", "text")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, padding_side="right")
    ids = tokenizer(LINES, padding="max_length", max_length=64, return_tensors="pt")["input_ids"]
    with torch.no_grad():
        expected = transformers.AutoModel.from_pretrained(folder).text_model(input_ids=ids).pooler_output
    close(record(folder, data["text"])["head"], expected)


def test_an_encoder_saved_alone_gives_the_whole_models_layers(tmp_path, data):
    whole = families.save(tmp_path / "whole", "t5", "text")
    transformers.T5EncoderModel.from_pretrained(whole).save_pretrained(tmp_path / "encoder")
    found, expected = record(models.words(tmp_path / "encoder"), data["text"]), record(whole, data["text"])
    assert list(found) == ["embed_tokens", "block.0", "block.1"]
    close(found["block.1"], expected["block.1"])


def test_gemma_3_as_it_is_published_gives_its_image_tower(tmp_path, data):
    folder = families.save(tmp_path, "gemma3", "images")
    published = transformers.Gemma3ForConditionalGeneration(transformers.AutoConfig.from_pretrained(folder))
    published.save_pretrained(folder)
    with PretrainedProbe(PretrainedStudy(model=str(folder)), data["images"], CPU) as probe:
        torch.testing.assert_close(probe.model.state_dict(), published.model.vision_tower.state_dict())


@pytest.mark.skipif(find_spec("timm") is not None, reason="timm is installed")
def test_a_model_that_needs_timm_says_so(tmp_path, data):
    folder = families.save(tmp_path, "detr", "images")
    models.configure(folder, backbone_config=None, backbone="resnet50", use_timm_backbone=True)
    with pytest.raises(InputError, match="pip install timm"):
        record(folder, data["images"])


@pytest.mark.parametrize("architecture", ["test_resnet", "test_vit", "test_convnext"])
def test_timms_models_keep_their_preprocessing_in_their_configuration(tmp_path, data, architecture):
    timm = pytest.importorskip("timm")
    model = timm.create_model(architecture).eval()
    timm.models.save_for_hf(model, tmp_path, safe_serialization=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with PretrainedProbe(PretrainedStudy(model=str(tmp_path)), data["images"], CPU) as probe:
        found, pixels = probe.record(0), torch.stack([transform(probe.examples.fetch(n)) for n in range(8)])
    expected = extract(model, pixels)
    assert len(found) > 3
    for name, values in found.items():
        close(values, expected[name.removeprefix("timm_model.")])


def test_an_image_that_becomes_several_tiles_is_refused(tmp_path, data):
    folder = families.save(tmp_path, "gemma3", "images")
    tiling = {"min_crop_size": 4, "max_num_crops": 2, "min_ratio_to_activate": 1.1}
    settings = {f"pan_and_scan_{name}": value for name, value in tiling.items()}
    models.configure(folder, "preprocessor_config.json", do_pan_and_scan=True, **settings)
    with pytest.raises(InputError, match="several tiles"):
        record(folder, data["images"])
