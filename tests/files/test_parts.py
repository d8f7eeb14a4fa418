"""A layer that was saved in parts: by example, by batch, as padded tokens or as sparse codes."""

import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

import dirichlens as dl
from tests.files.example import ANIMALS, SPARSE, WORDS, X, only, said

LENGTHS = 2 + np.arange(30) % 6
REAL = np.arange(7) < LENGTHS[:, None]
# Each example's tokens have its row of X as their mean.
TOKENS = X[:, None] + (np.arange(7) - (LENGTHS[:, None] - 1) / 2)[..., None]
NOISE = np.random.default_rng(1).normal(9, size=TOKENS.shape)
ZEROED, NOISY = TOKENS * REAL[..., None], np.where(REAL[..., None], TOKENS, NOISE)
RAGGED = [tokens[:n] for tokens, n in zip(TOKENS, LENGTHS, strict=True)]


def save_all(folder, arrays):
    for name, values in arrays.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / name, values) if name.endswith(".txt") else np.save(folder / name, values)
    return folder


def layers_of(path, **options):
    return {layer.name: layer for layer in dl.read(path, **options)}


@pytest.mark.parametrize(
    ("suffix", "shape"), [(".npy", (4,)), (".npy", (1, 4)), (".txt", (4,)), (".txt", (1, 4))]
)
def test_a_file_for_each_example(tmp_path, suffix, shape):
    folder = save_all(
        tmp_path / "rows", {word + suffix: row.reshape(shape) for word, row in zip(WORDS, X, strict=True)}
    )
    pd.DataFrame({"file": [f"{word}.jpg" for word in WORDS], "label": ANIMALS})[::-1].to_csv(
        folder / "labels.csv"
    )
    for path in (folder, shutil.make_archive(tmp_path / "all", "zip", folder)):
        found = only(path, limits=dl.ReadLimits(max_arrays=3))
        assert (found.name, found.ids.tolist(), found.labels.tolist()) == ("examples", WORDS, ANIMALS)


@pytest.mark.parametrize(
    "pattern",
    [
        "layer{k}/{word}",
        "{word}/layer{k}",
        "{word}_layer{k}",
        "fc_{k}.{word}",
        "model{k}/{word}",
        "{word}/out{k}",
    ],
)
def test_a_file_for_each_example_of_each_layer(tmp_path, pattern):
    files = {
        pattern.format(k=k, word=word) + ".npy": k * X[n] for k in (1, 2) for n, word in enumerate(WORDS)
    }
    first, second = dl.read(save_all(tmp_path, files))
    assert_allclose([first.values, second.values], [X, 2 * X])
    assert second.ids.tolist() == WORDS
    only(tmp_path, 2 * X, layers=second.name)


def test_examples_in_json_or_under_a_word_that_could_count_layers(tmp_path):
    only(save_all(tmp_path / "arrays", {f"hidden_{n}.npy": row for n, row in enumerate(X)}))
    (tmp_path / "json").mkdir()
    for n, row in enumerate(X.tolist()):
        (tmp_path / "json" / f"{n}.json").write_text(json.dumps({"embedding": row, "label": ANIMALS[n]}))
    assert only(tmp_path / "json").labels.tolist() == ANIMALS


def test_a_list_of_many_lengths_may_be_batches_or_examples(tmp_path):
    torch.save(list(map(torch.tensor, RAGGED)), path := tmp_path / "a.pt")
    with pytest.raises(dl.InputError, match="differ only in length"):
        dl.read(path)
    only(path, atol=1e-9, lists="examples")
    only(path, np.concatenate(RAGGED), lists="batches")


def test_the_folders_of_examples_are_their_classes(tmp_path):
    (found,) = dl.read(save_all(tmp_path, {f"{ANIMALS[n]}/{n}.npy": row for n, row in enumerate(X)}))
    rows = [int(each.partition("/")[2]) for each in found.ids]
    assert_allclose(found.values, X[rows])
    assert found.labels.tolist() == sorted(ANIMALS)


def test_the_files_of_a_protein_model(tmp_path):
    for n, word in enumerate(WORDS):
        means = {layer: torch.tensor(X[n] * layer) for layer in range(34)}
        torch.save({"label": word, "family": ANIMALS[n], "mean": means}, tmp_path / f"{word}.pt")
    assert list(layers_of(tmp_path)) == [f"mean/{layer}" for layer in range(34)]
    found = only(tmp_path, 33 * X, layers="mean/33")
    assert (found.ids.tolist(), found.labels.tolist()) == (WORDS, ANIMALS)
    torch.save({"label": "word9"}, tmp_path / "word9.pt")
    with pytest.raises(dl.InputError, match="'word9' lacks"):
        dl.read(tmp_path)


def test_a_group_or_a_dict_for_each_example(tmp_path):
    torch.save(
        [{"embedding": torch.tensor(row), "label": n % 3} for n, row in enumerate(X)], tmp_path / "a.pt"
    )
    assert only(tmp_path / "a.pt").labels.tolist() == [0, 1, 2] * 10
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for n, word in enumerate(WORDS):
            file.create_group(word).update(hidden=NOISY[n], attention_mask=REAL[n], label=ANIMALS[n])
    assert only(tmp_path / "a.h5", atol=1e-9, lists="examples").labels.tolist() == ANIMALS


def test_a_file_of_tokens_for_each_example(tmp_path):
    save_all(tmp_path, {f"{word}.npy": tokens for word, tokens in zip(WORDS, RAGGED, strict=True)})
    with pytest.raises(dl.InputError, match=r"differ only in length\. Set lists"):
        dl.read(tmp_path)
    only(tmp_path, atol=1e-9, lists="examples")
    only(tmp_path, [each[1:].mean(0) for each in RAGGED], 1e-9, lists="examples", skip_first_token=True)
    only(tmp_path, np.concatenate(RAGGED), lists="batches")
    found = only(tmp_path, np.concatenate(RAGGED), lists="examples", pool="tokens")
    assert found.ids.tolist() == np.repeat(WORDS, LENGTHS).tolist()


def test_files_that_each_hold_many_examples_stay_layers(tmp_path):
    for split in ("test", "train"):
        np.savez(tmp_path / split, **dict(zip(WORDS, RAGGED, strict=True)))
    assert_allclose([each.values for each in dl.read(tmp_path, lists="examples")], [X, X], atol=1e-9)


@pytest.mark.parametrize("pattern", ["img_emb_{}", "batch{}", "{}", "llama2-{:05}", "chunk_{}/acts"])
def test_a_file_for_each_batch(tmp_path, pattern):
    save_all(tmp_path, {pattern.format(k) + ".npy": X[4 * k : 4 * k + 4] for k in range(8)})
    only(tmp_path)
    only(tmp_path, lists="batches", limits=dl.ReadLimits(max_arrays=1))
    assert len(dl.read(tmp_path, lists="layers")) == 8


@pytest.mark.parametrize(
    "names",
    [
        ("h0", "h1", "h2"),
        ("0_10", "10_20", "20_30"),
        ("xaa", "xab", "xac"),
        ("hidden_0", "hidden_1", "hidden_2"),
    ],
)
def test_equally_long_files_are_batches_only_if_the_user_says(tmp_path, names):
    save_all(tmp_path, {f"{name}.npy": part for name, part in zip(names, np.split(X, 3), strict=True)})
    assert len(dl.read(tmp_path)) == 3
    only(tmp_path, lists="batches")


def test_batches_of_several_layers_with_their_labels(tmp_path):
    for k, rows in enumerate(np.split(np.arange(30), [12, 24])):
        save_all(tmp_path, {f"layer{n}_{k}.npy": n * X[rows] for n in (1, 2)})
        pd.DataFrame({"path": np.array(WORDS)[rows], "animal": np.array(ANIMALS)[rows]}).to_parquet(
            tmp_path / f"metadata_{k}.parquet"
        )
    assert list(layers_of(tmp_path)) == ["layer1", "layer2"]
    found = only(tmp_path, 2 * X, layers="layer2")
    assert (found.labels.tolist(), found.ids.tolist()) == (ANIMALS, WORDS)


def test_batches_that_are_each_padded_to_their_own_longest(tmp_path):
    order = np.argsort(LENGTHS, kind="stable")
    for k, rows in enumerate(np.split(order, 3)):
        longest = LENGTHS[rows].max()
        np.savez(
            tmp_path / f"batch_{k}", hidden=NOISY[rows, :longest], attention_mask=REAL[rows, :longest], y=rows
        )
    assert only(tmp_path, X[order], 1e-9).labels.tolist() == order.tolist()


def test_two_numbers_that_may_count_batches_are_refused(tmp_path):
    save_all(tmp_path, {f"acts_{n}_{k}.npy": X for n in (3, 6) for k in (0, 1)})
    with pytest.raises(dl.InputError, match="any may count the batches"):
        dl.read(tmp_path, lists="batches")


IDS = np.where(REAL, np.arange(1, 211).reshape(30, 7), 0)
PADDED = {
    "zeros and lengths": {"x": ZEROED, "lengths": LENGTHS},
    "zeros on the left": {"x": ZEROED[:, ::-1], "seq_len": LENGTHS},
    "lengths as floats": {"x": np.where(REAL[..., None], TOKENS, 5), "lengths": LENGTHS * 1.0},
    "zeros alone": {"x": ZEROED},
    "zeros and counts of another name": {"x": ZEROED, "sizes": LENGTHS},
    "NaN": {"x": np.where(REAL[..., None], TOKENS, np.nan)},
    "a constant on the left": {"x": np.where(REAL[..., None], TOKENS, -100)[:, ::-1], "n_tokens": LENGTHS},
    "tokens first": {"x": ZEROED.swapaxes(0, 1), "lengths": LENGTHS},
    "tokens first, with a mask": {"x": NOISY.swapaxes(0, 1), "attention_mask": REAL},
    "token ids": {"x": NOISY, "input_ids": IDS},
    "token ids on the left": {"x": NOISY[:, ::-1], "input_ids": IDS[:, ::-1], "lengths": LENGTHS},
    "a mask of the padding": {"x": NOISY, "src_key_padding_mask": ~REAL},
    "a padding mask of the tokens": {"x": NOISY, "padding_mask": REAL},
    "an additive mask": {"x": NOISY, "attention_mask": np.where(REAL, 0, -1e9)},
    "heads": {"x": NOISY.reshape(30, 7, 2, 2), "attention_mask": REAL},
    "heads first": {"x": NOISY.reshape(30, 7, 2, 2).swapaxes(1, 2), "attention_mask": REAL},
    "heads and lengths": {"x": ZEROED.reshape(30, 7, 2, 2), "lengths": LENGTHS},
    "heads by their name": {"blocks.0.attn.hook_z": ZEROED.reshape(30, 7, 2, 2)},
}


@pytest.mark.parametrize("saved", PADDED)
def test_padding_is_left_out_however_it_is_marked(tmp_path, saved):
    np.savez(tmp_path / "a.npz", **PADDED[saved])
    found = only(tmp_path / "a.npz", atol=1e-9)
    assert found.labels is None
    only(tmp_path / "a.npz", atol=1e-9, layers=found.name, labels="none")


def test_lengths_alone_do_not_say_which_side_is_padded(tmp_path):
    for side, tokens in {"right": NOISY, "left": NOISY[:, ::-1]}.items():
        pd.DataFrame({"hidden": tokens.tolist(), "length": LENGTHS}).to_parquet(
            path := tmp_path / "a.parquet"
        )
        with pytest.raises(dl.InputError, match="Set padding to right or left"):
            dl.read(path)
        only(path, atol=1e-9, padding=side)
        only(path, NOISY.mean(1), 1e-9, padding="none")


def test_axes_that_the_mask_does_not_settle_are_refused(tmp_path):
    np.savez(path := tmp_path / "a.npz", x=NOISY.swapaxes(1, 2), attention_mask=REAL)
    with pytest.raises(dl.InputError, match="Set pool to channels_first"):
        dl.read(path)
    only(path, atol=1e-9, pool="channels_first")
    np.savez(path, x=np.stack([NOISY] * 3), attention_mask=REAL)
    with pytest.raises(dl.InputError, match="Save each layer as examples x tokens x units"):
        dl.read(path)


TOP = np.argsort(-X, axis=1)[:, :2]
ACTS = np.take_along_axis(X, TOP, 1)
CODES = np.where(np.sort(X)[:, -2:-1] <= X, X, 0)


def test_the_top_k_of_sparse_codes(tmp_path):
    np.savez(path := tmp_path / "a.npz", top_indices=TOP, top_acts=ACTS)
    assert "Made the sparse codes dense" in said(only(path, CODES))
    only(path, CODES, layers="top_acts")
    with pytest.raises(dl.InputError, match="max_columns"):
        dl.read(path, limits=dl.ReadLimits(max_columns=3))
    tokens = {"indices": np.stack([TOP, TOP[::-1]], 1), "values": np.stack([ACTS, ACTS[::-1]], 1)}
    np.savez(path, **{f"{layer}/{name}": each for layer in "ab" for name, each in tokens.items()})
    assert_allclose([layer.values for layer in dl.read(path)], [(CODES + CODES[::-1]) / 2] * 2)


def test_sparse_codes_of_varying_length_in_a_table(tmp_path):
    codes = [{"indices": row.nonzero()[0], "values": row[row != 0]} for row in SPARSE]
    pd.DataFrame({"sparse": codes}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame(codes).to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    only(tmp_path / "a.parquet", SPARSE)
    only(tmp_path / "a.jsonl", SPARSE)


def test_sparse_codes_by_their_coordinates_are_refused_by_name(tmp_path):
    np.savez(tmp_path / "a.npz", locations=np.argwhere(SPARSE), activations=SPARSE[SPARSE != 0])
    with pytest.raises(dl.InputError, match="coordinates and values of sparse codes"):
        dl.read(tmp_path / "a.npz")


def test_codes_are_known_by_their_positions_as_well_as_by_their_names(tmp_path):
    torch.save(tuple(torch.tensor(X).topk(4)), tmp_path / "a.pt")
    only(tmp_path / "a.pt")
    np.savez(tmp_path / "a.npz", hidden=X, latents=(X > 0).astype(int))
    assert_allclose([layer.values for layer in dl.read(tmp_path / "a.npz")], [X, X > 0])


def test_padding_that_was_never_written_is_no_sign_of_an_unfinished_file(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        tokens = file.create_dataset("x", TOKENS.shape, float, chunks=(1, 2, 4))
        for row, real in enumerate(RAGGED):
            tokens[row, : len(real)] = real
    only(tmp_path / "a.h5", atol=1e-9)
