"""An example gets the row that it has alone and unpadded, however its batch is put together."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from dirichlens import InputError
from dirichlens_torch import extract
from tests.networks import families, models
from tests.networks.families import IMAGES, TEXT, WIDTH, build
from tests.networks.models import transformers
from tests.networks.test_extract import Model

LENGTHS = (4, 9, 3, 6, 4)


def texts(lengths=LENGTHS):
    return [torch.randint(5, len(models.WORDS), (length,)) for length in lengths]


def pad(rows, side="right", value=0):
    return pad_sequence(rows, batch_first=True, padding_side=side, padding_value=value)


def padded(lines, side="right"):
    return {"input_ids": pad(lines, side), "attention_mask": pad(list(map(torch.ones_like, lines)), side)}


def alone(model, name, calls, row=lambda out: out[0].mean(0)):
    """The reference: a plain hook, and one call for each example."""
    rows = []

    def keep(_module, _inputs, out):
        rows.append(row(out[0] if isinstance(out, tuple) else out).float().numpy())

    with model.eval().get_submodule(name).register_forward_hook(keep), torch.no_grad():
        for call in calls:
            model(**call) if isinstance(call, dict) else model(call[None])
    return rows


def close(found, expected, share=1e-4):
    expected = np.asarray([np.asarray(row) for row in expected])
    assert_allclose(found, expected, atol=share * np.abs(expected).max())


def count_passes(model):
    passes = []
    model.register_forward_pre_hook(lambda *_: passes.append(1))
    return passes


@pytest.mark.parametrize(
    ("family", "name"), [("gpt2", "h.1"), ("bert", "encoder.layer.1"), ("mamba", "layers.1")]
)
def test_padding_on_the_left_shifts_no_position(family, name):
    model, lines = build(family, TEXT), texts()
    batch = padded(lines, "left")
    close(extract(model, batch, pool="last")[name], alone(model, name, lines, lambda out: out[0, -1]))
    tokens = extract(model, batch | {"labels": 100 + batch["input_ids"]}, pool="tokens")
    close(tokens[name], np.concatenate(alone(model, name, lines, lambda out: out[0])))
    assert_array_equal(tokens.labels, 100 + torch.cat(lines))


def test_a_later_batch_is_checked_when_it_is_the_first_with_padding():
    model, lines = build("convbert", TEXT), texts((5, 5, 5, 8, 2, 8, 3))
    found = extract(model, [padded(lines[:1]), padded(lines[1:3]), padded(lines[3:])])
    close(found["encoder.layer.1"], alone(model, "encoder.layer.1", lines))


@pytest.mark.parametrize(("family", "side"), [("gpt2", "left"), ("mpnet", "right"), ("longformer", "right")])
def test_a_model_that_ignores_padding_takes_one_pass_for_each_further_batch(family, side):
    model, batch = build(family, TEXT), padded(texts(), side)
    passes = count_passes(model)
    extract(model, [batch], skip_first_token=False)
    checking = len(passes)
    extract(model, [batch] * 4, skip_first_token=False)
    assert len(passes) == 2 * checking + 3


class MaskedMean(nn.Module):
    """It passes its mask to no other module."""

    def __init__(self, read):
        super().__init__()
        self.read, self.each, self.head = read, nn.Linear(3, 4), nn.Linear(4, 2)

    def forward(self, x, m):
        real = self.read(m, x)[..., None]
        return self.head((self.each(x) * real).sum(1) / real.sum(1))


MARKS = {
    "ones": (lambda real: real.long(), lambda m, x: m),
    "true for padding": (lambda real: ~real, lambda m, x: ~m),
    "added": (lambda real: torch.where(real, 0, -torch.inf), lambda m, x: m == 0),
    "broadcast": (lambda real: real[:, None].float(), lambda m, x: m[:, 0]),
    "lengths": (lambda real: real.sum(1), lambda m, x: torch.arange(x.shape[1]) < m[:, None]),
    "list": (
        lambda real: real.sum(1).tolist(),
        lambda m, x: torch.arange(x.shape[1]) < torch.tensor(m)[:, None],
    ),
}


@pytest.mark.parametrize("marks", MARKS)
@pytest.mark.parametrize("filler", ["zeros", "noise"])
def test_a_mask_is_known_by_what_it_does_whatever_its_name_and_convention(marks, filler):
    write, read = MARKS[marks]
    model, x, real = (
        MaskedMean(read),
        torch.randn(5, 10, 3),
        torch.arange(10) < torch.tensor(LENGTHS)[:, None],
    )
    x = x * real[..., None] if filler == "zeros" else x
    expected = [model.each(row[:length]).mean(0).detach() for row, length in zip(x, LENGTHS, strict=True)]
    close(extract(model, [((x, write(real)),)])["each"], expected)


@pytest.mark.parametrize("given", ["by position", "under another name", "only inside"])
def test_the_mask_that_an_inner_module_receives_counts(given):
    def run(self, ids, keep=None):
        return self.body(ids, attention_mask=(ids != 3).long() if keep is None else keep)

    body, lines = build("gpt2", TEXT), texts()
    ids, keep = pad(lines, "left", 3), padded(lines, "left")["attention_mask"]
    batch = {"by position": ((ids, keep),), "under another name": {"ids": ids, "keep": keep}}.get(given, ids)
    found = extract(Model(run, body=body), [batch])
    for name in ("wte", "h.1"):
        close(found[f"body.{name}"], alone(body, name, lines))


@pytest.mark.parametrize(("side", "filler"), [("left", 0), ("right", 3)])
def test_padding_without_any_mask_is_known_by_its_runs(side, filler):
    model, lines = build("gpt2", TEXT), texts()
    close(extract(model, pad(lines, side, filler))["h.1"], alone(model, "h.1", lines))


def test_sound_and_vectors_that_are_padded_with_zeros_and_no_mask():
    model, sounds = build("wav2vec2", families.SPEECH), [torch.randn(length) for length in (200, 120, 75)]
    sounds[0][[0, 50]] = 0
    close(extract(model, pad(sounds))["encoder.layers.0"], alone(model, "encoder.layers.0", sounds))
    lstm, rows = nn.LSTM(3, 2, batch_first=True, bidirectional=True), [torch.randn(n, 3) for n in LENGTHS]
    close(extract(lstm, pad(rows))[""], alone(lstm, "", rows))


def test_the_black_end_of_a_flattened_picture_is_no_padding():
    model = nn.Sequential(nn.Unflatten(1, (8, 8)), nn.Linear(8, 3))
    pictures = torch.rand(8, 64) * (torch.arange(64) < torch.tensor([64, 40, 30, 50, 0, 9, 64, 20])[:, None])
    close(extract(model, pictures.split(4))["1"], model(pictures).mean(1).detach())


@pytest.mark.parametrize("lengths", [(6, 6, 6), (6, 5, 6), (6, 2, 3)], ids=str)
def test_two_texts_of_one_length_that_are_masked_only_inside(lengths):
    def run(self, first, second):
        return [self.body(ids, attention_mask=ids != 0) for ids in (first, second)]

    body, firsts, seconds = build("gpt2", TEXT), texts(lengths), texts((3, 6, 4))
    found = extract(Model(run, body=body), [((pad(firsts), pad(seconds)),)])
    close(found["body.h.1"], alone(body, "h.1", firsts))
    close(found["body.h.1#2"], alone(body, "h.1", seconds))


def test_a_question_with_several_choices_is_the_mean_of_their_real_tokens():
    model, lines = (
        transformers.AutoModelForMultipleChoice.from_config(build("bert", TEXT).config),
        texts((4, 6, 3, 5)),
    )
    found = extract(model, {name: value.view(2, 2, 6) for name, value in padded(lines).items()})
    tokens = alone(model.bert, "encoder.layer.1", lines, lambda out: out[0])
    close(found["bert.encoder.layer.1"], [np.concatenate(tokens[at : at + 2]).mean(0) for at in (0, 2)])


def test_segments_and_classes_are_not_taken_for_padding():
    def run(self, ids, segments, kinds):
        return self.body(ids, token_type_ids=segments)[0] + self.kinds(kinds)[:, None]

    model = Model(run, body=build("gpt2", TEXT), kinds=nn.Embedding(7, WIDTH))
    ids, kinds = torch.stack(texts((6,) * 4)), torch.tensor([2, 6, 3, 5])
    segments = (torch.arange(6) >= kinds[:, None]).long()
    expected = families.hidden_states(model.body, input_ids=ids, token_type_ids=segments)[1].mean(1)
    close(extract(model, [((ids, segments, kinds),)])["body.h.0"], expected)


def test_a_mask_that_could_mean_either_is_refused_until_the_user_decides():
    model = Model(lambda self, x, padding_mask: self.each(x), each=nn.Linear(3, 4))
    batch = {"x": torch.randn(2, 6, 3), "padding_mask": torch.arange(6) < torch.tensor([[2], [4]])}
    with pytest.raises(InputError, match=r"unclear which positions 'padding_mask'.*Pass mask"):
        extract(model, batch)
    found = extract(model, batch, mask=lambda inputs: inputs["padding_mask"])
    close(found["each"][0], model.each(batch["x"][0, :2]).mean(0).detach())


def test_a_users_mask_may_leave_out_tokens_that_the_model_must_see():
    model, batch = build("gpt2", TEXT), padded(texts(), "left")
    answers = extract(model, batch, mask=lambda given: given["attention_mask"].cumsum(1) > 2)
    lines = [ids[real > 0] for ids, real in zip(*batch.values(), strict=True)]
    close(answers["h.1"], alone(model, "h.1", lines, lambda out: out[0, 2:].mean(0)))


@pytest.mark.parametrize("family", ["encodec", "mimi"])
def test_a_codecs_padding_mask_marks_the_sound(family):
    model, sounds = build(family, families.CODECS), [torch.randn(length) for length in (64, 24, 40)]
    batch = {
        "input_values": pad(sounds)[:, None],
        "padding_mask": pad([torch.ones(len(s)).long() for s in sounds]),
    }
    names = [name for name, _ in model.encoder.named_modules(prefix="encoder") if name.endswith("layers.3")]
    assert names
    found = extract(model, batch, names)
    for name in names:
        close(found[name], alone(model, name, [each[None] for each in sounds], lambda out: out[0].mean(1)))


def test_pictures_that_are_padded_to_one_size_keep_their_own_rows():
    model, pictures = build("detr", IMAGES), [torch.randn(3, 32, 48), torch.randn(3, 48, 24)]
    batch = {"pixel_values": torch.zeros(2, 3, 48, 48), "pixel_mask": torch.zeros(2, 48, 48).long()}
    for at, picture in enumerate(pictures):
        batch["pixel_values"][at, :, : picture.shape[1], : picture.shape[2]] = picture
        batch["pixel_mask"][at, : picture.shape[1], : picture.shape[2]] = 1
    found, expected = extract(model, batch), extract(model, [each[None] for each in pictures])
    assert list(found) == list(expected)
    for name in expected:
        close(found[name], expected[name])


def test_two_texts_of_one_length_each_keep_their_own_mask():
    model, sources, targets = build("bart", TEXT), texts((6, 2, 4)), texts((3, 6, 5))
    batch = padded(sources) | {f"decoder_{name}": value for name, value in padded(targets).items()}
    calls = [
        {"input_ids": a[None], "decoder_input_ids": b[None]} for a, b in zip(sources, targets, strict=True)
    ]
    found = extract(model, batch)
    for name in ("encoder.layers.1", "decoder.layers.1"):
        close(found[name], alone(model, name, calls))


@pytest.mark.parametrize("lengths", [LENGTHS, (2, 2), (4, 4, 4, 4)], ids=str)
@pytest.mark.parametrize(
    ("family", "name", "row"),
    [
        ("qwen3", "layers.0.self_attn.q_norm", lambda out: out[0].mean(0).flatten()),
        ("gemma3_text", "layers.0.self_attn.q_norm", lambda out: out[0].mean(1).flatten()),
        ("gemma3n_text", "layers.0", lambda out: out[:, 0].mean(1).flatten()),
        ("mixtral", "layers.0.mlp.gate", lambda out: out.mean(0)),
        ("opt", "decoder.layers.0.fc1", lambda out: out.mean(0)),
    ],
    ids=["heads after tokens", "heads before tokens", "streams", "router", "flattened"],
)
def test_axes_are_measured_and_not_guessed(family, name, row, lengths):
    model, lines = build(family, TEXT | families.MORE_AXES), texts(lengths)
    close(extract(model, padded(lines), name)[name], alone(model, name, lines, row))


def test_tokens_that_are_flattened_time_first_or_without_their_padding():
    def run(self, x, attention_mask):
        return self.by_time(x.transpose(0, 1).flatten(0, 1)), self.real_ones(x[attention_mask > 0])

    model, rows = (
        Model(run, by_time=nn.Linear(3, 4), real_ones=nn.Linear(3, 4)),
        [torch.randn(n, 3) for n in LENGTHS],
    )
    batch = {"x": pad(rows), "attention_mask": padded(texts())["attention_mask"]}
    for name in ("by_time", "real_ones"):
        close(
            extract(model, batch, name)[name],
            [model.get_submodule(name)(row).mean(0).detach() for row in rows],
        )


@pytest.mark.parametrize(
    "options", [{}, {"return_flash_attn_kwargs": True, "return_position_ids": False}], ids=str
)
def test_packed_texts_get_a_row_each(options):
    model, lines = build("gpt2", TEXT), texts()
    batch = transformers.DataCollatorWithFlattening(**options)(
        [{"input_ids": line.tolist()} for line in lines]
    )
    close(extract(model, [batch])["h.1"], alone(model, "h.1", lines))
    tokens = extract(model, [batch], pool="tokens")
    assert_array_equal(tokens.example, np.repeat(range(5), LENGTHS))
    assert_array_equal(tokens.labels, batch["labels"][0])


class GraphConv(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(3, 4))

    def forward(self, x, links, strength):
        return x.index_add(0, links[1], strength[:, None] * x[links[0]]) @ self.weight


def test_a_batch_of_graphs_gives_a_row_for_each_graph_or_for_each_labelled_node():
    def run(self, x, links, strength, owner):
        return self.out(
            torch.zeros(int(owner.max()) + 1, 4).index_add(0, owner, self.conv(x, links, strength))
        )

    model, sizes = Model(run, conv=GraphConv(), out=nn.Linear(4, 2)), [4, 6, 2]
    inputs = (
        torch.randn(12, 3),
        torch.arange(12).view(6, 2).T,
        torch.rand(6),
        torch.arange(3).repeat_interleave(torch.tensor(sizes)),
    )
    nodes = model.conv(*inputs[:3]).detach()
    for batch in ((inputs, torch.arange(3)), (inputs,)):
        found = extract(model, [batch])
        close(found["out"], model(*inputs).detach())
        close(found["conv"], [part.mean(0) for part in nodes.split(sizes)])
    tokens = extract(model, [(inputs,)], "conv", pool="tokens")
    close(tokens["conv"], nodes)
    assert_array_equal(tokens.example, inputs[3])
    with pytest.warns(UserWarning, match=r"'out' is left out.*\(3, 2\) for 12 examples"):
        close(extract(model, [(inputs, torch.arange(12))])["conv"], nodes)


@pytest.mark.parametrize("step", [torch.tensor(3.0), torch.tensor([3.0]), 3.0], ids=repr)
def test_one_timestep_may_come_before_the_examples(step):
    model, x = Model(lambda self, t, x: self.net(x * t), net=nn.Linear(3, 4)), torch.randn(5, 3)
    close(extract(model, [((step, x), torch.arange(5))])["net"], model(step, x).detach())


def test_a_causal_mask_and_a_starting_state_are_not_examples():
    def run(self, x, later, state):
        return self.gru(self.block(x, later), state)

    block = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
    model = Model(run, block=block, gru=nn.GRU(4, 3, batch_first=True)).eval()
    inputs = (torch.randn(5, 5, 4), nn.Transformer.generate_square_subsequent_mask(5), torch.randn(1, 5, 3))
    close(extract(model, [(inputs,)])["gru"], model(*inputs)[0].mean(1).detach())


@pytest.mark.parametrize(
    "mixing",
    [nn.BatchNorm1d(3, track_running_stats=False), Model(lambda self, x: x - x.mean(0)), nn.GRU(3, 3)],
    ids=["batch statistics", "centring", "time first"],
)
def test_examples_that_affect_one_another_are_refused_until_the_user_decides(mixing):
    model, x = nn.Sequential(nn.Linear(3, 3), mixing), torch.randn(6, 3)
    with pytest.raises(
        InputError, match=r'layer \'1\'.*other examples.*batching="alone".*batching="together"'
    ):
        extract(model, x, "1")
    close(extract(model, x, "0")["0"], model[0](x).detach())
    close(
        extract(model, x, "1", batching="together")["1"],
        alone(model, "1", [{"input": x}], lambda out: out)[0],
    )
    if isinstance(mixing, nn.GRU):
        close(extract(model, x, "1", batching="alone")["1"], alone(model, "1", x, lambda out: out[0]))


def test_a_model_that_remembers_earlier_batches_is_refused():
    def run(self, x):
        self.charge = x.mean() + 1 + getattr(self, "charge", 0)
        return self.net(x + self.charge)

    model, x = Model(run, net=nn.Linear(3, 4)), torch.randn(6, 3)
    with pytest.raises(InputError, match="remember earlier batches"):
        extract(model, x)
    close(extract(model, x, batching="together")["net"], model.net(x + x.mean() + 1).detach())


def test_trials_on_shorter_texts_leave_a_model_that_rebuilds_itself_as_it_was():
    sparse = {"big_bird": TEXT["bert"] | {"block_size": 2, "num_random_blocks": 1}}
    model, lines = build("big_bird", sparse), texts((19, 7, 17))
    found = extract(model, padded(lines))["encoder.layer.1"]
    assert model.attention_type == "block_sparse"
    for row in (0, 2, 1):
        [tokens] = alone(model, "encoder.layer.1", [lines[row]], lambda out: out[0])
        close(found[row], tokens[: len(lines[row])].mean(0))


def test_a_lazy_model_learns_its_sizes():
    model, x = nn.Sequential(nn.LazyLinear(4)), torch.randn(6, 3)
    close(extract(model, x)["0"], model(x).detach())
    assert model[0].in_features == 3


def test_a_convolution_over_words_never_sees_padding():
    def run(self, ids):
        return self.head(self.windows(self.words(ids).transpose(1, 2)).amax(2))

    model = Model(run, words=nn.Embedding(13, 4, 0), windows=nn.Conv1d(4, 4, 3), head=nn.Linear(4, 2))
    found = extract(model, pad(lines := texts()))
    close(found["windows"], alone(model, "windows", lines, lambda out: out[0].mean(1)))
    close(found["head"], alone(model, "head", lines, lambda out: out[0]))
    with pytest.raises(InputError, match=r'fails on an example without it.*batching="together"'):
        extract(model, pad(texts((2, 5, 9, 1))))


def test_a_model_that_draws_random_numbers_is_run_as_it_is():
    model = Model(lambda self, x: self.decode(x + torch.randn_like(x)), decode=nn.Linear(3, 4))
    x, state = torch.randn(6, 3), torch.get_rng_state()
    found = extract(model, x)["decode"]
    torch.set_rng_state(state)
    close(found, model(x).detach())


@pytest.mark.parametrize(
    "run",
    [lambda self, x: self.net(x.view(4, 3)), lambda self, x: self.net(x.squeeze())],
    ids=["one size of batch", "squeezed"],
)
def test_a_model_that_stumbles_over_one_example_is_still_recorded(run):
    model, x = Model(run, net=nn.Linear(3, 2)), torch.randn(8, 3)
    close(extract(model, x.split(4))["net"], model.net(x).detach())


def test_a_model_of_one_length_that_is_padded_on_the_left_is_refused_until_the_user_decides():
    model = Model(
        lambda self, input_ids, attention_mask: self.mix(self.words(input_ids) + self.places.weight),
        words=nn.Embedding(13, 4, 0),
        places=nn.Embedding(9, 4),
        mix=nn.Linear(4, 2),
    )
    lines = texts()
    right, left = padded(lines), padded(lines, "left")
    close(extract(model, right)["mix"][2], model(**right)[2, :3].mean(0).detach())
    with pytest.raises(InputError, match=r'padding before it.*batching="together"'):
        extract(model, left)
    close(extract(model, left, batching="together")["mix"][2], model(**left)[2, -3:].mean(0).detach())


def test_missing_values_in_a_table_of_categories_stay_where_they_are():
    model = nn.Sequential(nn.Embedding(5, 2, padding_idx=0), nn.Flatten(), nn.Linear(6, 2))
    table = torch.tensor([[0, 1, 2], [3, 0, 4], [1, 1, 0], [2, 3, 4]])
    close(extract(model, table)["2"], model(table).detach())


def test_a_sentence_transformer_takes_texts_or_its_features_and_gives_its_embeddings(tmp_path):
    library = pytest.importorskip("sentence_transformers")
    modules = library.sentence_transformer.modules
    stages = [
        modules.Transformer(str(models.bert(tmp_path))),
        modules.Pooling(12),
        modules.Dense(12, 5),
        modules.Normalize(),
    ]
    model, lines = library.SentenceTransformer(modules=stages, device="cpu"), models.sentences(9)
    features = model.preprocess(lines)
    for batches in (lines, [features], [(lines[:2], [0, 1]), (lines[2:], range(2, 9))]):
        found = extract(model, batches)
        close(found["3"], model.encode(lines))
        close(found["1"], found["0.model.encoder.layer.1"])
        assert found["2"].shape == (9, 5)
    assert found.labels.tolist() == list(range(9))
    assert "token_embeddings" not in features
    tokens = torch.cat(model.encode(lines, output_value="token_embeddings"))
    close(extract(model, lines, "0", pool="tokens")["0"], tokens)
