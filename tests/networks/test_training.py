import copy
import itertools

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from torch.distributions import Normal, kl_divergence

from dirichlens import InputError
from dirichlens.studies.options import CnnStudy, VaeStudy
from dirichlens.studies.plan import CnnNetwork, VaeNetwork
from dirichlens_torch import training as training_module
from dirichlens_torch.cnn.augmentation import augment
from dirichlens_torch.cnn.training import CnnTraining
from dirichlens_torch.data.catalogue import load_named
from dirichlens_torch.data.dataset import Images, SplitImages
from dirichlens_torch.device import explained_memory
from dirichlens_torch.probing.extraction import extract
from dirichlens_torch.probing.precision import full_precision
from dirichlens_torch.vae.network import as_unit_images
from dirichlens_torch.vae.penalties import kl_penalty, mmd_penalty
from dirichlens_torch.vae.training import CODES, VaeTraining

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def data():
    return load_named("digits").sample(100, 40, seed=0)


def cnn(data, condition="true", number=1, architecture="8x16", **settings):
    study = CnnStudy(**{"epochs": 3, "batch_size": 16} | settings)
    return CnnTraining(study, CnnNetwork(architecture, condition, number), data, CPU)


def vae(data, penalty="kl", beta=1.0, **settings):
    study = VaeStudy(**{"epochs": 3, "batch_size": 16, "width": 4, "latent_dims": 3} | settings)
    return VaeTraining(study, VaeNetwork(penalty, beta), data, CPU)


def finish(training):
    rows, recorded = [], {}
    while not training.done:
        advance = training.advance()
        rows, recorded = rows + advance.rows, recorded | advance.recorded
    return rows, recorded


def test_kl_equals_the_closed_form_of_torch_distributions():
    mean, log_variance = torch.randn(2, 7, 5, dtype=torch.float64)
    expected = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0.0, 1.0)).sum(1).mean()
    assert kl_penalty(mean, log_variance).item() == pytest.approx(expected.item())


def test_mmd_equals_its_slow_twin():
    codes, draws = torch.randn(2, 6, 3, dtype=torch.float64)

    def kernel(a, b):
        return 12 / (12 + sum((x - y) ** 2 for x, y in zip(a.tolist(), b.tolist(), strict=True)))

    def within(points):
        return np.mean([kernel(a, b) for a, b in itertools.permutations(points, 2)])

    between = np.mean([kernel(a, b) for a, b in itertools.product(codes + 1, draws)])
    assert mmd_penalty(codes + 1, draws).item() == pytest.approx(
        within(codes + 1) + within(draws) - 2 * between
    )


def test_mmd_between_draws_from_the_prior_averages_zero():
    values = torch.stack([mmd_penalty(*torch.randn(2, 16, 4)) for _ in range(400)])
    assert abs(values.mean()) < 4 * values.std() / 20


@pytest.mark.parametrize(("side", "margin"), [(32, 4), (42, 5)])
@pytest.mark.parametrize("mirror", [True, False])
def test_augmentation_gives_every_crop_of_the_padded_picture_and_nothing_else(side, margin, mirror):
    picture = np.random.default_rng(0).integers(1, 256, (side, side, 2), np.uint8)
    padded = np.pad(picture, ((margin, margin), (margin, margin), (0, 0)))
    crops = [padded[y : y + side, x : x + side] for y, x in np.ndindex(2 * margin + 1, 2 * margin + 1)]
    expected = crops + [crop[:, ::-1] for crop in crops if mirror]

    found = augment(torch.from_numpy(picture).expand(3000, -1, -1, -1), mirror=mirror).numpy()

    assert {crop.tobytes() for crop in found} == {crop.tobytes() for crop in expected}


@pytest.mark.parametrize(
    "start",
    [
        lambda data: cnn(data, "augmented+dropout", snapshots=(0, 1), epochs=2),
        lambda data: cnn(data, "random", momentum=0, mixed_precision=False, epochs=34, batch_size=25),
        lambda data: vae(data, "mmd", epochs=2),
        lambda data: vae(data, "kl", architecture="convolutional", epochs=2),
    ],
    ids=["cnn", "cnn with rows of several steps", "small vae", "convolutional vae"],
)
def test_training_resumed_after_every_step_equals_uninterrupted_training(data, start):
    whole = start(data)
    expected_rows, expected = finish(whole)

    rows, recorded, training = [], {}, start(data)
    while not training.done:
        advance = training.advance(0 if training.step < 12 else np.inf)
        rows, recorded = rows + advance.rows, recorded | advance.recorded
        checkpoint, training = training.checkpoint(), start(data)
        training.restore(checkpoint)

    assert rows == expected_rows
    assert recorded.keys() == expected.keys()
    for key, values in expected.items():
        assert_array_equal(recorded[key], values)
    assert training.checkpoint() == whole.checkpoint()


def test_loss_scaling_for_float16_survives_a_checkpoint(data, monkeypatch):
    monkeypatch.setattr(training_module, "half_precision", lambda device: torch.float16)
    first, second = vae(data), vae(data)
    finish(first)
    second.restore(first.checkpoint())
    assert second._scaler.state_dict() == first._scaler.state_dict()
    assert second._scaler.state_dict()["_growth_tracker"] > 0


def test_a_first_step_that_loss_scaling_skips_leaves_no_momentum(data, monkeypatch):
    monkeypatch.setattr(training_module, "half_precision", lambda device: torch.float16)
    # This fills uninitialised memory with NaN, which otherwise may happen to be zeros.
    torch.use_deterministic_algorithms(True)
    try:
        training = cnn(data, epochs=1)
        training._scaler.load_state_dict(training._scaler.state_dict() | {"scale": 2.0**30})
        before = training.model.network.logits.weight.clone()
        training.advance(0)
    finally:
        torch.use_deterministic_algorithms(False)

    assert training._scaler.get_scale() == 2.0**29
    assert torch.equal(training.model.network.logits.weight, before)
    momenta = [state["momentum_buffer"] for state in training.optimiser.state.values()]
    assert len(momenta) == 26
    assert not any(momentum.any() for momentum in momenta)


@pytest.fixture
def cudnn():
    if not hasattr(torch.backends.cudnn, "conv"):
        pytest.skip("These settings came with PyTorch 2.9.")
    yield torch.backends.cudnn
    torch.backends.cudnn.allow_tf32 = True


@pytest.mark.parametrize(("chosen", "for_rnns"), [("ieee", "tf32"), ("tf32", "ieee")])
def test_recording_is_exact_whatever_precision_the_program_has_set(data, cudnn, chosen, for_rnns):
    cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision = chosen, for_rnns
    training, seen = cnn(data, epochs=1), []
    training.model.register_forward_hook(lambda *_: seen.append(cudnn.conv.fp32_precision))

    finish(training)

    assert (seen[0], seen[-1], cudnn.conv.fp32_precision) == (chosen, "ieee", chosen)


def _switches():
    backends = torch.backends
    switches = (backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul, backends.mkldnn.matmul)
    return [each.fp32_precision for each in switches]


@pytest.mark.parametrize("chosen", ["highest", "high", "medium"])
def test_layers_are_extracted_without_autocast_or_tf32_and_the_model_may_set_flags(cudnn, chosen, request):
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    model, x, seen = torch.nn.Linear(5, 3), torch.randn(4, 5), []
    expected = model(x).detach().numpy()

    def note(*_):
        with cudnn.flags(enabled=False):
            pass
        seen.append((set(_switches()), torch.get_float32_matmul_precision()))

    model.register_forward_pre_hook(note)
    torch.set_float32_matmul_precision(chosen)
    before = _switches()
    with torch.autocast("cpu"):
        np.testing.assert_allclose(extract(model, x)[""], expected, atol=1e-6)
        assert torch.is_autocast_enabled("cpu")
    assert seen[-1] == ({"ieee"}, "highest")
    assert (_switches(), torch.get_float32_matmul_precision(), cudnn.allow_tf32) == (before, chosen, True)


def test_switches_that_disagree_are_put_back_after_an_error(cudnn, request):
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    cudnn.rnn.fp32_precision = "ieee"
    before = _switches()
    with pytest.raises(KeyError, match="ieee"), full_precision():
        raise KeyError(cudnn.conv.fp32_precision)
    assert (_switches(), cudnn.fp32_precision) == (before, "none")


def test_training_asks_cudnn_for_kernels_that_repeat(data, monkeypatch):
    monkeypatch.setattr(cudnn := torch.backends.cudnn, "benchmark", True)
    training, seen = cnn(data, epochs=1), set()
    training.model.register_forward_hook(lambda *_: seen.add((cudnn.deterministic, cudnn.benchmark)))
    finish(training)
    assert (seen, cudnn.deterministic, cudnn.benchmark) == ({(True, False)}, False, True)


@pytest.fixture(scope="module")
def easy():
    """Three classes of noisy colours, sorted by class as files in folders are."""

    def images(count):
        labels = np.arange(count) * 3 // count
        noise = np.random.default_rng(count).integers(0, 128, (count, 8, 8, 3))
        return Images((noise + 127 * np.eye(3)[labels][:, None, None]).astype(np.uint8), labels)

    return SplitImages(images(192), images(48), ("red", "green", "blue"))


def test_a_network_that_learns_in_a_few_steps_shows_its_true_test_accuracy(easy):
    rows, _ = finish(cnn(easy, architecture="8x64", epochs=6, batch_size=128))
    assert [(row["accuracy"], row["test_accuracy"]) for row in rows[-2:]] == [(1, 1), (1, 1)]


def with_true_statistics(model, run):
    """A copy in evaluation mode, with the statistics of the one batch that `run` gives it."""
    model = copy.deepcopy(model).train()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        run(model)
    return model.eval().requires_grad_(False)


def relative_error(found, expected):
    return np.linalg.norm(found - np.asarray(expected)) / np.linalg.norm(expected)


def test_layers_are_recorded_with_the_statistics_of_their_own_weights(easy):
    training = cnn(easy, snapshots=(0,), layers=(8,), epochs=2, batch_size=64)
    untrained = copy.deepcopy(training.model)
    _, recorded = finish(training)
    for epoch, weights in ((0, untrained), (2, training.model)):
        model = with_true_statistics(weights, lambda model: model(training.pixels))
        expected = model.network[:-4](model.standardise(torch.from_numpy(easy.test.pixels))).mean((2, 3))
        assert relative_error(recorded[epoch, 8], expected) < 0.05


def test_a_vaes_encoder_and_decoder_are_kept_with_the_statistics_of_their_own_weights(data):
    training = vae(data, architecture="convolutional", epochs=2, batch_size=50)
    finish(training)
    kept = vae(data, architecture="convolutional").model.eval().requires_grad_(False)
    training_module.load_weights(kept, training.checkpoint())
    images = as_unit_images(training.pixels)
    model = with_true_statistics(kept, lambda model: model(images.repeat(10, 1, 1, 1)))

    codes = torch.randn(50, 3)
    assert relative_error(kept.encode(images)[0].numpy(), model.encode(images)[0]) < 0.2
    assert relative_error(kept.decoder(codes).numpy(), model.decoder(codes)) < 0.2


def test_recording_and_measuring_change_no_weight(data):
    plain, watched = (cnn(data, "augmented+dropout", epochs=2, snapshots=when) for when in ((), (0, 1)))
    plain._evaluate = lambda epoch_ended: {}
    finish(plain)
    finish(watched)
    assert all(map(torch.equal, plain.model.parameters(), watched.model.parameters()))


def test_training_leaves_the_callers_random_numbers_alone(data):
    before = torch.get_rng_state()
    finish(cnn(data, "augmented+dropout", epochs=1))
    assert torch.equal(torch.get_rng_state(), before)


def test_copies_memorise_the_same_random_labels_from_different_weights(data):
    first, second = (cnn(data, "random", number, "8x32", epochs=30, batch_size=25) for number in (1, 2))
    assert torch.equal(first.labels, second.labels)
    assert not torch.equal(first.model.network.conv1.weight, second.model.network.conv1.weight)
    assert (first.labels.numpy() == data.train.labels).mean() < 0.3

    rows, _ = finish(first)

    assert rows[-1]["accuracy"] > 0.9
    assert rows[-1]["test_accuracy"] < 0.4


def test_a_layer_is_the_convolution_before_batch_norm_averaged_over_space(data):
    training = cnn(data, snapshots=(0,), layers=(1, 8), epochs=1)
    _, recorded = finish(training)
    assert list(recorded) == [(0, 1), (0, 8), (1, 1), (1, 8)]
    with torch.no_grad():
        first = training.model.network.conv1(training.model.standardise(torch.from_numpy(data.test.pixels)))
    np.testing.assert_allclose(recorded[1, 1], first.mean((2, 3)).numpy(), atol=1e-6)
    assert not np.allclose(recorded[0, 1], recorded[1, 1])


def test_a_heavy_kl_penalty_gives_sampled_codes_that_follow_the_prior(data):
    rows, recorded = finish(vae(data, beta=1000, epochs=20, learning_rate=0.01))
    last = rows[-1]
    assert last["loss"] == pytest.approx(last["reconstruction"] + 1000 * last["penalty"], rel=1e-4)
    assert last["penalty"] < 0.01
    assert recorded[20, CODES].std() == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("start", [cnn, vae])
def test_a_diverging_loss_names_its_cause(data, start):
    with pytest.raises(InputError, match=r"diverged.*Lower learning_rate"):
        finish(start(data, learning_rate=1e30))


def test_a_failed_allocation_names_its_cause_and_other_errors_pass():
    with (
        pytest.raises(InputError, match=r"machine ran out of memory\. Use less"),
        explained_memory("Use less"),
    ):
        torch.empty(2**60, dtype=torch.uint8)
    with pytest.raises(InputError, match="GPU ran out of memory"), explained_memory("Use less"):
        raise torch.OutOfMemoryError
    with pytest.raises(RuntimeError, match="size"), explained_memory("Use less"):
        torch.ones(2) + torch.ones(3)
