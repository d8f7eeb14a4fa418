import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence
from torch.utils.data import DataLoader, TensorDataset

from dirichlens import InputError
from dirichlens_torch import extract


def close(found, expected):
    assert_allclose(found, torch.as_tensor(expected).detach().float().numpy(), atol=2e-5)


class Model(nn.Module):
    """A model whose forward pass is a function of itself and the inputs."""

    def __init__(self, run, **parts):
        super().__init__()
        self.run = run
        for name, part in parts.items():
            self.add_module(name, part)

    def forward(self, *args, **kwargs):
        return self.run(self, *args, **kwargs)


def test_a_layer_before_an_inplace_relu_keeps_its_negatives():
    model = nn.Sequential(nn.Linear(4, 6), nn.ReLU(inplace=True))
    x = torch.randn(20, 4)
    found = extract(model, x.split(7), ["0", "1"])
    close(found["0"], model[0](x))
    assert found["0"].min() < 0 <= found["1"].min()


@pytest.mark.parametrize("shape", [(9,), (5, 6), (3, 4, 5)])
def test_maps_are_averaged_over_space(shape):
    convolution = [nn.Conv1d, nn.Conv2d, nn.Conv3d][len(shape) - 1](2, 5, 3, padding=1)
    model = nn.Sequential(convolution, nn.ReLU(inplace=True))
    x = torch.randn(10, 2, *shape)
    found = extract(model, x.split(5), ["0", "1"])
    close(found["0"], convolution(x).flatten(2).mean(2))
    close(found["1"], model(x).flatten(2).mean(2))


def test_channels_last_blocks_are_averaged_over_the_right_axes():
    def block(self, x):
        return self.mix(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)

    model = nn.Sequential(Model(block, mix=nn.Linear(3, 7)))
    x = torch.randn(6, 3, 4, 5)
    found = extract(model, [x], ["0.mix", "0"])
    close(found["0"], model(x).mean((2, 3)))
    close(found["0.mix"], found["0"])


class ChannelNorm(nn.LayerNorm):
    def forward(self, x):
        return super().forward(x.movedim(1, -1)).movedim(-1, 1).contiguous()


@pytest.mark.parametrize("shape", [(4, 4), (5, 4), (5, 6), (4,)])
def test_maps_as_wide_as_they_have_channels_are_averaged_over_space(shape):
    def block(self, x):
        return x + self.mix(self.norm(self.spread(x).movedim(1, -1))).movedim(-1, 1)

    convolution = [nn.Conv1d, nn.Conv2d][len(shape) - 1]
    model = nn.Sequential(
        convolution(2, 4, 1),
        ChannelNorm(4),
        nn.LayerNorm([4, *shape]),
        Model(block, spread=convolution(4, 4, 1), norm=nn.LayerNorm(4), mix=nn.Linear(4, 4)),
        nn.GELU(),
        Model(lambda self, x: x.movedim(1, -1)),
    )
    x = torch.randn(3, 2, *shape)
    found = extract(model, [x], list("012345"))
    for name in "01234":
        close(found[name], model[: int(name) + 1](x).flatten(2).mean(2))
    close(found["5"], found["4"])


@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize("batch_size", [1, 3, 5, 10])
def test_a_recurrent_layers_tuple_gives_its_outputs_even_when_batch_and_length_are_equal(
    batch_first, batch_size
):
    lstm = nn.LSTM(3, 4, batch_first=batch_first)
    model = Model(lambda self, x: self.lstm(x if batch_first else x.transpose(0, 1)), lstm=lstm)
    x = torch.randn(10, 5, 3)
    close(extract(model, x.split(batch_size))["lstm"], model(x)[0].mean(1 if batch_first else 0))


def test_packed_sequences_are_averaged_over_their_lengths():
    def run(self, x, lengths):
        return self.gru(pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False))

    model = Model(run, gru=nn.GRU(3, 4, batch_first=True))
    x, lengths = torch.randn(3, 6, 3), torch.tensor([2, 6, 4])
    alone = [model.gru(row[:length])[0].mean(0) for row, length in zip(x, lengths, strict=True)]
    close(extract(model, [{"x": x, "lengths": lengths}])["gru"], torch.stack(alone))


def test_a_module_called_twice_gives_two_layers():
    model = Model(lambda self, x: self.shared(self.shared(x)), shared=nn.Linear(3, 3))
    x = torch.randn(8, 3)
    found = extract(model, x.split(3), ["shared"])
    assert list(found) == ["shared", "shared#2"]
    close(found["shared"], model.shared(x))
    close(found["shared#2"], model(x))


@pytest.mark.parametrize("fails", [False, True])
def test_dropout_is_off_and_modes_hooks_and_statistics_are_as_before(fails):
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(0.5), nn.Linear(4, 2), nn.Dropout())
    model[4].eval()
    calls = []
    model[0].register_forward_hook(lambda *_: calls.append(1))
    x = torch.randn(8, 3)

    if fails:
        with pytest.raises(RuntimeError, match="shapes"):
            extract(model, [x, torch.randn(8, 9)])
    else:
        found = extract(model, [x], ["1", "2"])
        assert_array_equal(found["1"], found["2"])

    assert [module.training for module in model.modules()] == [True, True, True, True, True, False]
    assert [len(module._forward_hooks) for module in model.modules()] == [0, 1, 0, 0, 0, 0]
    assert calls
    assert model[1].num_batches_tracked == 0
    assert torch.is_grad_enabled()
    assert torch.backends.mha.get_fastpath_enabled()


def padded(sentences, length):
    return torch.stack([nn.functional.pad(sentence, (0, length - len(sentence))) for sentence in sentences])


@pytest.mark.parametrize("told_by", ["attention_mask", "src_key_padding_mask", "padding_idx", "mask"])
def test_padding_and_batch_size_do_not_change_a_row(told_by):
    def run(self, ids, **_):
        return self.encoder(self.embed(ids), src_key_padding_mask=ids == 0)

    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    embed = nn.Embedding(20, 8, padding_idx=0 if told_by == "padding_idx" else None)
    model = Model(run, embed=embed, encoder=nn.TransformerEncoder(layer, 2))
    sentences = [torch.randint(1, 20, (length,)) for length in (2, 6, 3, 1, 5, 4)]
    ids = padded(sentences, 6)
    masks = {"attention_mask": (ids != 0).long(), "src_key_padding_mask": ids == 0}
    batch = {"ids": ids} | ({told_by: masks[told_by]} if told_by in masks else {})

    together = extract(
        model, [batch], mask=(lambda inputs: inputs["ids"] != 0) if told_by == "mask" else None
    )

    alone = extract(model, [sentence[None] for sentence in sentences])
    assert list(together) == ["embed", "encoder.layers.0", "encoder.layers.1"]
    for name in together:
        close(together[name], alone[name])
    close(alone["encoder.layers.1"][1], model.eval()(sentences[1][None])[0].mean(0))


def test_a_mask_that_fits_no_layer_is_never_ignored_in_silence():
    model = Model(
        lambda self, x: self.strided(self.first(x)[:, ::2]), first=nn.Linear(3, 5), strided=nn.Linear(5, 5)
    )
    x, chosen = torch.randn(2, 6, 3), torch.tensor([[1] * 6, [1, 0] * 3])
    with pytest.raises(InputError, match="3 positions but the mask has shape"):
        extract(model, x, ["strided"], mask=lambda _: chosen)
    with pytest.warns(UserWarning, match="'strided' is left out.*3 positions"):
        assert list(extract(model, x, mask=lambda _: chosen)) == ["first"]


@pytest.mark.parametrize("in_place", [False, True])
def test_a_compiled_model_that_has_run_is_recorded_and_stays_compiled(in_place):
    graphs, runs = [], []

    def backend(graph, _inputs):
        graphs.append(graph)
        return lambda *inputs: runs.append(1) or graph(*inputs)

    model = Model(
        lambda self, x: self.last(self.first(x).relu()), first=nn.Linear(3, 4), last=nn.Linear(4, 2)
    )
    x = torch.randn(6, 3)
    expected = extract(model.eval(), x)
    compiled = model.compile(backend=backend) or model if in_place else torch.compile(model, backend=backend)
    with torch.no_grad():
        compiled(x)
        found, named = extract(compiled, x), extract(compiled, x, "last")
        compiled(x)

    assert list(found) == [name for name, module in compiled.named_modules() if isinstance(module, nn.Linear)]
    close(np.hstack(list(found.values())), np.hstack(list(expected.values())))
    close(named["last"], expected["last"])
    assert (len(graphs), len(runs)) == (1, 2)


def test_labels_stay_with_their_rows_under_a_shuffling_loader():
    x, model = torch.randn(30, 3), nn.Sequential(nn.Linear(3, 4))
    found = extract(model, DataLoader(TensorDataset(x, torch.arange(30)), batch_size=8, shuffle=True))
    assert found.labels.tolist() != list(range(30))
    close(found["0"], model(x[found.labels]))


def test_labels_in_a_dict_are_not_passed_to_the_model():
    model = Model(lambda self, x: self.linear(x), linear=nn.Linear(3, 2))
    found = extract(model, [{"x": torch.randn(2, 3), "labels": ["cat", "dog"]}])
    assert found.labels.tolist() == ["cat", "dog"]


def test_bfloat16_is_upcast_before_it_is_averaged():
    model = nn.Sequential(nn.Conv2d(1, 3, 1)).bfloat16()
    x = torch.randn(4, 1, 30, 30) + 3
    found = extract(model, [x])["0"]
    assert found.dtype == np.float32
    close(found, model(x.bfloat16()).double().mean((2, 3)))


def test_a_numpy_array_is_one_batch_and_is_not_changed():
    x = np.random.default_rng(0).normal(size=(5, 3))
    before = x.copy()
    found = extract(nn.Sequential(nn.ReLU(inplace=True), nn.Linear(3, 2)), x, "0")
    close(found["0"], before.clip(0))
    assert_array_equal(x, before)


def test_default_layers_are_repeated_blocks_and_the_weighted_layers_outside_them():
    def block():
        return Model(lambda self, x: x + self.b(self.a(x)), a=nn.Conv2d(4, 4, 1), b=nn.Conv2d(4, 4, 1))

    model = nn.Sequential(
        nn.Conv2d(1, 4, 1), nn.ReLU(), nn.Sequential(block(), block()), nn.Flatten(), nn.Linear(16, 2)
    )
    assert list(extract(model, [torch.randn(3, 1, 2, 2)])) == ["0", "2.0", "2.1", "4"]


def test_a_table_of_positions_is_left_out_by_default_and_refused_by_name():
    def run(self, ids):
        return self.words(ids) + self.places(torch.arange(ids.shape[1]))

    model = Model(run, words=nn.Embedding(9, 4), places=nn.Embedding(9, 4))
    ids = torch.randint(9, (5, 3))
    assert list(extract(model, [ids])) == ["words"]
    assert list(extract(model, [ids[:3]])) == ["words"]
    with pytest.raises(InputError, match=r"'places'.*same for every example"):
        extract(model, [ids], ["places"])


@pytest.mark.parametrize("form", [(-1,), (1, -1), (-1, 1)])
@pytest.mark.parametrize("batch_size", [1, 3])
def test_a_table_of_positions_with_a_batchs_shape_is_left_out(form, batch_size):
    def run(self, x):
        return self.head((x + self.places(torch.arange(3).reshape(form)).reshape(3, 4)).amax(1))

    model = Model(run, places=nn.Embedding(3, 4), head=nn.Linear(4, 2))
    assert list(extract(model, torch.randn(6, 3, 4).split(batch_size))) == ["head"]


@pytest.mark.parametrize("batch_size", [1, 2, 4])
def test_words_that_happen_to_count_up_are_no_positions(batch_size):
    model = Model(lambda self, x: self.words(x.long()), words=nn.Embedding(9, 4))
    ids = torch.tensor([[0, 1, 2], [1, 2, 3], [5, 2, 7], [2, 3, 4]])
    close(extract(model, ids.float().split(batch_size))["words"], model(ids).mean(1))
    close(extract(model, ids[:2].split(batch_size))["words"], model(ids[:2]).mean(1))


@pytest.mark.parametrize(
    ("batches", "layers", "message"),
    [
        ([torch.ones(2, 3)], ["encoder.fk"], "no layer 'encoder.fk'. Near matches: encoder.fc"),
        ([torch.ones(2, 3)], ["fc"], "Near matches: encoder.fc"),
        ([torch.ones(2, 3)], ["spare"], "'spare' is never called"),
        ([], None, "no examples"),
        (["some text"], None, "must hold a tensor"),
        ([(torch.ones(2, 3),) * 3], None, "3 parts"),
        ([(torch.ones(2, 3), torch.ones(5))], None, "2 examples, but labels of shape"),
        ([(torch.ones(2, 3), torch.ones(2)), torch.ones(2, 3)], None, "Some batches have labels"),
    ],
)
def test_mistakes_are_named(batches, layers, message):
    encoder = Model(lambda self, x: self.fc(x), fc=nn.Linear(3, 2))
    model = Model(lambda self, x: self.encoder(x), encoder=encoder, spare=nn.Linear(1, 1))
    with pytest.raises(InputError, match=message):
        extract(model, batches, layers)
