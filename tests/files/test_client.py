"""`dl.Client` against a real server."""

import http.server
import subprocess
import sys
import threading

import httpx
import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner

import dirichlens as dl
from dirichlens_backend.commands import flush
from tests.files.conftest import QUICK
from tests.support.server import free_port


def test_results_equal_the_librarys(finished, layers):
    X = layers["stem"]
    local, analysis = dl.fit(X, labels=layers["labels"], seed=3, **QUICK), finished.analyses()[0]
    assert analysis.info["relative_entropy"]["mean"] == pytest.approx(local.relative_entropy.mean)
    trace = analysis.trace()
    assert set(trace) == set(local.trace)
    np.testing.assert_array_equal(trace["components"], local.trace["components"], strict=True)
    np.testing.assert_allclose(trace["log_joint"], local.trace["log_joint"])
    assignments = analysis.assignments()
    np.testing.assert_array_equal(assignments["component"], local.labels)
    np.testing.assert_array_equal(assignments["label"], layers["labels"])
    np.testing.assert_array_equal(analysis.fit().partitions, local.partitions)
    many = np.tile(X, (30, 1))
    np.testing.assert_allclose(analysis.score_samples(many), local.score_samples(many))
    np.testing.assert_allclose(analysis.sample(7, seed=1), local.sample(7, seed=1))
    curves = finished.curves()
    assert curves[["name", "position"]].to_numpy().tolist() == [["stem", 1], ["head", 2]]
    assert curves["relative_entropy_low"][0] == pytest.approx(local.relative_entropy.low)


def test_uploads_of_what_is_in_memory(client, layers):
    X, labels = layers["stem"], layers["labels"]
    tensor = torch.as_tensor(X).bfloat16().requires_grad_()
    (one,) = client.upload(tensor, labels=pd.Series(labels), name="tensors")
    experiment = client.experiment(one["experiment_id"])
    (table,) = client.upload(pd.DataFrame(X).assign(fold=1), labels="fold", experiment=experiment)
    maps, file = client.upload(
        {"maps": torch.ones(4, 5, 2, 2), "file": X}, experiment=experiment, view="neurons"
    )
    assert [(each["rows"], each["columns"], each["has_labels"]) for each in (one, table, maps, file)] == [
        (90, 3, True),
        (90, 3, True),
        (5, 4, False),
        (3, 90, False),
    ]
    assert [each["id"] for each in experiment.representations()] == [
        each["id"] for each in (one, table, maps, file)
    ]
    assert experiment.id in [each["id"] for each in client.experiments("tensors")]
    experiment.delete()
    assert not client.experiments("tensors")


def test_steering_and_how_waiting_ends(client, layers, capsys):
    (layer,) = client.upload(layers["stem"])
    analysis = client.submit(layer, name="long", sweeps=np.int64(1_000_000)).pause()
    with pytest.raises(TimeoutError, match="is paused"):
        analysis.wait(timeout=0.1, progress=True)
    assert "paused" in capsys.readouterr().err
    with pytest.raises(dl.InputError, match="once it is done"):
        analysis.assignments()
    with pytest.raises(RuntimeError, match="'long' was cancelled"):
        analysis.resume().cancel().wait()
    assert client.submit(layer, **QUICK).wait().extend(5).wait().trace()["alpha"].shape == (2, 25)


def test_a_failure_comes_with_its_cause(client):
    experiment = client.analyze({"dead": np.zeros((20, 3))}, **QUICK)
    for handle in (experiment, *experiment.analyses()):
        with pytest.raises(RuntimeError, match=r"'dead'.*constant"):
            handle.wait()


def test_a_refused_analysis_takes_its_upload_back(client, layers):
    with pytest.raises(dl.InputError, match="sweps"):
        client.analyze(layers, name="refused", sweps=5)
    with pytest.raises(dl.InputError, match="limit"):
        client.analyze(layers, name="refused", chains=10_000)
    assert not client.experiments("refused")
    with pytest.raises(dl.InputError, match="no analysis"):
        client.analysis("gone").wait()


def test_another_kind_of_analysis(client, finished, layers):
    (analysis,) = client.analyze(layers, layers=["head"], kind="classes", **QUICK).wait().analyses()
    assert analysis.table("classes")["label"].tolist() == sorted(set(layers["labels"]))
    divergence = analysis.table("divergence")
    assert ((divergence["divergence"] > 1) == (divergence["label"] != divergence["other"])).all()
    np.testing.assert_array_equal(analysis.table("log_density")["label"], layers["labels"])


def test_a_kind_that_takes_several_representations(client, layers):
    settings = {"latent_dims": 2, "restarts": 2, "steps": 5, "inducing": 5}
    (analysis,) = client.analyze(layers, kind="shared", **settings).wait().analyses()
    fit = analysis.fit()
    np.testing.assert_array_equal(analysis.trace()["bound"], fit.trace["bound"])
    assert analysis.table("relevance")["view"].tolist() == ["stem", "stem", "head", "head"]


class Unreliable(http.server.BaseHTTPRequestHandler):
    """A proxy that carries out every request, but loses the answers that its server's `losing` picks."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        answer = self.server.behind.request(self.command, self.path, content=body, headers=headers)
        if self.server.losing(self):
            return
        self.send_response(answer.status_code)
        self.send_header("Content-Type", answer.headers.get("Content-Type", ""))
        self.end_headers()
        self.wfile.write(answer.content)

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(server):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Unreliable) as proxy:
        proxy.behind, proxy.losing = server.client, lambda request: False
        proxy.url = f"http://127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        yield proxy
        proxy.shutdown()


def test_a_lost_answer_is_retried_and_nothing_is_done_twice(client, proxy, layers):
    requests = []

    def every_other(request):
        requests.append(request.command)
        return len(requests) % 2

    proxy.losing = every_other
    experiment = dl.Client(proxy.url).analyze(layers, name="unlucky", **QUICK)
    assert requests.count("POST") == 2 * 4
    (found,) = client.experiments("unlucky")
    assert (found["analyses"], len(experiment.representations())) == (2, 2)
    experiment.delete()


def test_the_training_loop_survives_an_outage_and_a_diverged_epoch(client, proxy):
    from dirichlens_torch import extract

    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.Tanh(), torch.nn.Linear(3, 2))
    batches = [(torch.randn(30, 4), torch.arange(30) % 2)]
    log = dl.Client(proxy.url, patience=0).logger("training", **QUICK)
    log(0, extract(model, batches, ["0", "2"]))
    proxy.losing = lambda request: request.path.endswith("analyses")
    with pytest.warns(UserWarning, match="1 logged epochs are still to be sent"):
        log(1, extract(model, batches, ["0", "2"]))
    proxy.losing = lambda request: False
    with pytest.warns(UserWarning, match="Epoch 2 was refused.*NaN"):
        log(2, {"0": torch.full((30, 3), torch.nan)})

    experiment = client.experiment(log.experiment.id).wait()
    assert experiment.info["axis"] == "epoch"
    assert all(each["has_labels"] for each in experiment.representations())
    points = experiment.curves()[["condition", "position"]].to_numpy().tolist()
    assert points == [["0", 0], ["0", 1], ["2", 0], ["2", 1]]


KILLED_DURING_AN_OUTAGE = """
import os, sys, numpy as np, dirichlens as dl
client = dl.Client(sys.argv[1], patience=0)
log = client.logger(client.experiment(sys.argv[2]), chains=1, sweeps=4, folds=0, points=100)
log(0, metrics={"loss": 0})
for epoch in (1, 2):
    np.save(sys.argv[3], np.random.default_rng(epoch).normal(size=(12, 2)))
    log(epoch, sys.argv[3], metrics={"loss": epoch})
os._exit(0)
"""


def test_epochs_outlast_their_process_and_are_sent_once(client, proxy, tmp_path, monkeypatch, server):
    monkeypatch.setenv("DIRICHLENS_UNSENT_DIR", str(kept := tmp_path / "unsent"))
    run = client.create_experiment("killed", axis="epoch")
    proxy.losing = lambda request: request.path.endswith("representations")
    program = [sys.executable, "-c", KILLED_DURING_AN_OUTAGE, proxy.url, run.id, tmp_path / "layer.npy"]
    assert str(kept) in subprocess.run(program, check=True, capture_output=True, text=True).stderr
    (tmp_path / "layer.npy").unlink()

    assert CliRunner().invoke(flush.command, ["--url", server.url]).output == "2\n"
    assert (client.flush(), list(kept.iterdir())) == (0, [])
    assert run.table("metrics")["value"].tolist() == [0, 1, 2]
    assert [each["position"] for each in run.results()] == [1, 2]
    for epoch, layer in zip((1, 2), run.representations(), strict=True):
        expected = np.random.default_rng(epoch).normal(size=(12, 2))
        np.testing.assert_allclose(client.download(layer).values, expected, rtol=1e-6)
    run.delete()


@pytest.mark.parametrize("status", [401, 404])
def test_a_revoked_token_or_another_server_loses_no_epoch(client, proxy, status):
    log = dl.Client(proxy.url, patience=0).logger("interrupted")
    log(0, metrics={"loss": 0})
    refusal = {"json": {"detail": "No."}, "headers": {"Content-Type": "application/problem+json"}}
    refusing = httpx.MockTransport(lambda _: httpx.Response(status, **refusal))
    proxy.behind = httpx.Client(base_url=proxy.url, transport=refusing)
    with pytest.warns(UserWarning, match="1 logged epochs are still to be sent"):
        log(1, metrics={"loss": 1})
    run = client.experiment(log.experiment.id)
    client.logger(run)
    assert run.table("metrics")["value"].tolist() == [0, 1]
    log.flush()  # It finds that the other logger has sent its epoch.
    run.delete()


def test_logging_goes_on_where_no_epoch_can_be_kept(client, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DIRICHLENS_UNSENT_DIR", str(tmp_path / "file" / "unsent"))
    log = client.logger("no home")
    with pytest.warns(UserWarning, match="Set DIRICHLENS_UNSENT_DIR"):
        log(0, metrics={"loss": 3})
    assert log.experiment.table("metrics")["value"].tolist() == [3]
    log.experiment.delete()


@pytest.mark.parametrize(
    ("options", "preset"), [({"dims": 2}, "quick"), ({"preset": None}, None), ({"sweeps": 8}, None)]
)
def test_the_logger_is_quick_unless_it_is_told_how_to_sample(client, options, preset):
    log = client.logger("training", **options)
    log(0, {"layer": np.random.default_rng(0).normal(size=(12, 2))})
    [analysis] = log.experiment.analyses()
    assert analysis.info["options"]["preset"] == preset
    log.experiment.delete()


def test_addresses_that_are_not_a_server(proxy):
    with pytest.raises(ConnectionError, match=r"Cannot reach.*dirichlens serve"):
        dl.Client(f"127.0.0.1:{free_port()}", patience=0).experiments()
    proxy.behind = httpx.Client(
        base_url=proxy.url, transport=httpx.MockTransport(lambda _: httpx.Response(200, html="<p>"))
    )
    with pytest.raises(ConnectionError, match="not a Dirichlens server"):
        dl.Client(proxy.url).experiments()
    with pytest.raises(dl.InputError, match="not a server's address"):
        dl.Client("ftp://127.0.0.1")


def test_a_folder_with_more_files_than_a_form_takes(client, tmp_path):
    values = np.random.default_rng(0).normal(size=(1001, 3))
    for n, row in enumerate(values):
        np.save(tmp_path / f"{n}.npy", row)
    (stored,) = client.upload(tmp_path)
    np.testing.assert_array_equal(client.download(stored).values, values)
