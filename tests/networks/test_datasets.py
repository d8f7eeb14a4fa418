import gzip
import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from dirichlens import InputError
from dirichlens_torch.data import catalogue, pictures
from dirichlens_torch.data.catalogue import load_named
from dirichlens_torch.data.downloads import Download
from tests.networks.files import encoded, idx_files, plain, tar, write, zipped


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A loopback server that stands in for MNIST's, with true checksums for its small files."""
    files, _ = idx_files()
    handler = partial(SimpleHTTPRequestHandler, directory=write(tmp_path / "site", files))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        downloads = [
            Download(f"{url}/{name}", hashlib.sha256(data).hexdigest()) for name, data in files.items()
        ]
        monkeypatch.setitem(catalogue.DOWNLOADS, "mnist", downloads)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def go_offline(server):
    server.shutdown()
    server.server_close()


def test_digits_are_split_without_overlap():
    data = load_named("digits")
    assert (data.train.pixels.shape, data.test.pixels.shape) == ((1078, 8, 8, 1), (719, 8, 8, 1))
    assert not {row.tobytes() for row in data.train.pixels} & {row.tobytes() for row in data.test.pixels}
    assert data.train.pixels.max() == 255
    assert not data.mirrors


@pytest.mark.skipif(
    not (catalogue.SYSTEM_FOLDER / "fashion-mnist").is_dir(), reason="needs dataset-fashion-mnist"
)
def test_debians_fashion_mnist(tmp_path):
    data = load_named("fashion-mnist", tmp_path)
    assert data.train.pixels.shape == (60_000, 28, 28, 1)
    assert np.bincount(data.test.labels).tolist() == [1000] * 10
    assert data.test_labels[:3].tolist() == ["Ankle boot", "Pullover", "Trouser"]
    assert data.train.pixels.mean() / 255 == pytest.approx(0.286, abs=0.001)


def test_a_download_is_cached(site, tmp_path):
    load_named("mnist", tmp_path / "cache")
    go_offline(site)
    data = load_named("mnist", tmp_path / "cache")
    found = [data.train.pixels[..., 0], data.train.labels, data.test.pixels[..., 0], data.test.labels]
    for array, expected in zip(found, idx_files()[1], strict=True):
        assert_array_equal(array, expected)


def test_a_download_with_the_wrong_checksum_is_not_kept(site, tmp_path):
    (tmp_path / "site/train-images-idx3-ubyte.gz").write_bytes(b"<html>Please sign in</html>")
    with pytest.raises(InputError, match="wrong checksum"):
        load_named("mnist", tmp_path / "cache")
    assert not list((tmp_path / "cache/mnist").iterdir())


def test_offline_the_error_says_which_file_to_put_where(site, tmp_path):
    go_offline(site)
    with pytest.raises(InputError) as refusal:
        load_named("mnist", tmp_path / "cache")
    assert f"Fetch http://127.0.0.1:{site.server_port}/train-images-idx3-ubyte.gz" in str(refusal.value)
    assert f"put it at {tmp_path / 'cache/mnist/train-images-idx3-ubyte.gz'}" in str(refusal.value)


def test_idx_files_that_a_browser_unpacked_are_read_from_the_configured_folder(site, tmp_path, monkeypatch):
    go_offline(site)
    files, arrays = idx_files()
    write(
        tmp_path / "mnist", {name.removesuffix(".gz"): gzip.decompress(data) for name, data in files.items()}
    )
    monkeypatch.setenv("DIRICHLENS_DATASETS_DIR", str(tmp_path))
    assert_array_equal(load_named("mnist").test.pixels[..., 0], arrays[2])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:100], "ended before"),
        (lambda data: gzip.compress(gzip.decompress(data)[:-1]), "declares 9408 values and holds 9407"),
        (lambda data: gzip.compress(b"something else entirely"), "does not start as an IDX file"),
        (lambda data: idx_files(train=5)[0]["train-images-idx3-ubyte.gz"], "5 images, but .* 12 labels"),
    ],
)
def test_a_damaged_idx_file_is_named(tmp_path, damage, message):
    files, _ = idx_files()
    files["train-images-idx3-ubyte.gz"] = damage(files["train-images-idx3-ubyte.gz"])
    write(tmp_path / "fashion-mnist", files)
    with pytest.raises(InputError, match=f"train-images-idx3-ubyte.gz.*{message}"):
        load_named("fashion-mnist", tmp_path)


def test_cifar_records_are_a_label_and_three_planes(tmp_path):
    def record(label):
        return bytes([label]) + bytes(range(32)) * 32 + bytes([100]) * 1024 + bytes([200 + label]) * 1024

    members = {f"data_batch_{number}.bin": record(number % 3) * 2 for number in range(1, 6)}
    members |= {
        "test_batch.bin": record(2) + record(0),
        "batches.meta.txt": b"airplane\nautomobile\nbird\n\n",
    }
    archive = tar({f"cifar-10-batches-bin/{name}": content for name, content in members.items()})
    write(tmp_path / "cifar-10", {"cifar-10-binary.tar.gz": archive})

    data = load_named("cifar-10", tmp_path)

    assert data.train.labels.tolist() == [1, 1, 2, 2, 0, 0, 1, 1, 2, 2]
    assert data.test_labels.tolist() == ["bird", "airplane"]
    assert data.test.pixels[0, 3, 17].tolist() == [17, 100, 202]


def test_the_pickled_version_of_cifar_is_refused(tmp_path):
    write(
        tmp_path / "cifar-10", {"cifar-10-binary.tar.gz": tar({"cifar-10-batches-py/data_batch_1": b"\x80"})}
    )
    with pytest.raises(InputError, match="not the binary version"):
        load_named("cifar-10", tmp_path)


@pytest.mark.parametrize("path", ["images/{synset}{index:08}.jpg", "{part}/{synset}/{index}.jpg"])
def test_mini_imagenet_pools_its_parts_and_takes_classes_from_the_paths(tmp_path, path):
    parts = {"train": ("n01532829", 0), "val": ("n01558993", 120), "test": ("n01704323", 240)}
    members = {
        path.format(part=part, synset=synset, index=index): plain((red, 9, 90), (84, 84), "JPEG")
        for part, (synset, red) in parts.items()
        for index in range(8)
    }
    write(
        tmp_path / "mini-imagenet", {"mini-imagenet.zip": zipped(members | {"train.csv": b"filename,label"})}
    )

    data = load_named("mini-imagenet", tmp_path)

    assert (data.train.pixels.shape, len(data.test)) == ((20, 42, 42, 3), 4)
    assert data.classes == ("n01532829", "n01558993", "n01704323")
    np.testing.assert_allclose(data.train.pixels[:, 0, 0, 0], 120 * data.train.labels, atol=3)


def test_celeba_is_cropped_to_its_central_150_pixels_and_prepared_once(tmp_path, monkeypatch):
    face = Image.new("RGB", (178, 218), "white")
    face.paste((0, 0, 90), (14, 34, 164, 184))
    face.paste((200, 0, 90), (14, 34, 24, 184))
    members = {
        f"img_align_celeba/{n:06}.jpg": encoded(face, "JPEG", quality=100, subsampling=0) for n in range(27)
    }
    write(tmp_path / "celeba", {"img_align_celeba.zip": zipped(members)})

    data = load_named("celeba", tmp_path)

    assert (data.train.pixels.shape, len(data.test), data.test_labels) == ((20, 64, 64, 3), 7, None)
    assert data.train.pixels[..., 1].max() < 10
    assert (data.train.pixels[0, 30, :, 0] > 100).sum() == 4
    monkeypatch.delattr(pictures, "read_pixels")
    assert_array_equal(load_named("celeba", tmp_path).test.pixels, data.test.pixels)


def test_anime_faces_of_any_size_become_96_pixels_and_new_files_are_noticed(tmp_path):
    faces = {f"images/{n}_2000.jpg": plain((n, 50, 99), (40 + 9 * n,) * 2, "JPEG") for n in range(14)}
    write(tmp_path / "anime/anime", faces)
    data = load_named("anime", tmp_path)
    assert (data.train.pixels.shape, len(data.test)) == ((11, 96, 96, 3), 3)

    write(tmp_path / "anime/anime", {"images/new.jpg": plain("red", format="JPEG")})
    assert len(load_named("anime", tmp_path).train) == 12


@pytest.mark.parametrize(
    ("name", "file"),
    [("mini-imagenet", "mini-imagenet.zip"), ("celeba", "img_align_celeba.zip"), ("anime", "anime.zip")],
)
def test_a_data_set_with_no_download_says_which_file_to_put_where(tmp_path, name, file):
    with pytest.raises(InputError) as refusal:
        load_named(name, tmp_path)
    assert f"at {tmp_path / name / file}" in str(refusal.value)
