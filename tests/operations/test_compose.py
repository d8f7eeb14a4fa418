"""docker-compose.yml as Compose reads it, and its commands and variables run without containers."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import dirichlens as dl
from tests.operations.programs import SECRET, required
from tests.support import servers
from tests.support.seed import blobs
from tests.support.server import DIRICHLENS, Command, Server
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
VARIABLES = {"DIRICHLENS_INITIAL_TOKEN": SECRET, "SERVICES_PASSWORD": "0123abcd4567"}


def configuration(folder, **variables):
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    command = [
        required("docker-compose"),
        "--file",
        ROOT / "docker-compose.yml",
        "--project-directory",
        folder,
    ]
    command += ["--profile", "gpu", "config", "--format", "json"]
    return subprocess.run(command, capture_output=True, text=True, env={"HOME": str(folder)})


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    done = configuration(tmp_path_factory.mktemp("compose"), **VARIABLES, DIRICHLENS_MAX_CHAINS=7)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("missing", VARIABLES)
def test_it_refuses_to_come_up_without_its_secrets(tmp_path, missing):
    done = configuration(tmp_path, **{name: value for name, value in VARIABLES.items() if name != missing})
    assert done.returncode != 0
    assert f"required variable {missing}" in done.stderr


def test_what_is_published_checked_and_reserved(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert [port["host_ip"] for port in services["api"]["ports"]] == ["127.0.0.1"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    assert not [name for name, service in services.items() if "container_name" in service], "It bars --scale."
    for name in ("api", "worker", "gpu-worker"):
        assert services[name]["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
    assert services["gpu-worker"]["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == [
        "gpu"
    ]


def test_the_image_has_every_package_and_is_not_root():
    lines = [
        shlex.split(line)
        for line in re.findall(r"^[A-Z]+ .*[^\\\n]$", (ROOT / "Dockerfile").read_text(), re.M)
    ]
    copied = {
        word for line in lines if line[0] == "COPY" and "--from=build" not in line for word in line[1:-1]
    }
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert {package.partition("/")[0] for package in packages} <= copied
    assert {f"!{name}" for name in copied} <= set((ROOT / ".dockerignore").read_text().split())
    assert [name for name in copied if not (ROOT / name).exists()] == []
    assert [line for line in lines if line[0] == "USER"] == [["USER", "10001"]]


class Redis(servers.Redis):
    def __init__(self, service):
        super().__init__()
        self._arguments = service["command"][1:]
        self.url = self.url.replace("//", f"//:{VARIABLES['SERVICES_PASSWORD']}@")

    def command(self):
        return [self.program, *self._arguments, "--bind", "127.0.0.1", "--port", str(self.port)]


class S3(servers.S3):
    """With no bucket made beforehand, and up as soon as its health check says so."""

    def __init__(self, service):
        super().__init__()
        self._service = service

    def command(self):
        variables = [f"{name}={value}" for name, value in self._service["environment"].items()]
        arguments = [
            word.replace("/data", ".").replace("0.0.0.0", "127.0.0.1") for word in self._service["command"]
        ]
        hurry = ["-master.electionTimeout=100ms", "-master.heartbeatInterval=30ms"]
        return ["env", *variables, self.program, *arguments, *self._ports, *hurry]

    def probe(self):
        assert healthy(self._service, {"8333": str(self.port)})


def local(text, addresses):
    """The same text with loopback addresses in place of the containers'."""
    return re.sub("|".join(map(re.escape, addresses)), lambda found: addresses[found[0]], text)


def environment(service, addresses):
    variables = {name: local(value, addresses) for name, value in service["environment"].items()}
    return variables | {"AWS_EC2_METADATA_DISABLED": "true"}


def healthy(service, addresses, **more):
    form, *words = (local(word, addresses) for word in service["healthcheck"]["test"])
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = environment(service, addresses) | {"PATH": path} | more
    command = ["sh", "-c", *words] if form == "CMD-SHELL" else words
    return subprocess.run(command, env=variables, capture_output=True).returncode == 0


def test_its_commands_and_variables_run_an_analysis(services, postgres, tmp_path):
    required("weed"), required("redis-server"), required("wget")
    with ExitStack() as stack:
        redis = stack.enter_context(Redis(services["redis"]))
        s3 = stack.enter_context(S3(services["s3"]))
        assert healthy(services["redis"], {"6379": str(redis.port)})
        assert healthy(services["postgres"], {"5432": str(postgres.port)})
        addresses = {
            "postgres:5432/dirichlens": postgres.database().partition("@")[2],
            "redis:6379": f"127.0.0.1:{redis.port}",
            "s3:8333": f"127.0.0.1:{s3.port}",
        }

        def settings(name):
            return environment(services[name], addresses) | {"DIRICHLENS_DATA_DIR": str(tmp_path / name)}

        subprocess.run([DIRICHLENS, *services["migrate"]["command"]], env=settings("migrate"), check=True)
        worker = Command(tmp_path / "worker", services["worker"]["command"], settings("worker"))
        assert not healthy(services["worker"], addresses, **settings("worker"))
        stack.enter_context(worker)
        api = Server(tmp_path / "api", env=settings("api"))
        addresses |= {"0.0.0.0": "127.0.0.1", "8000": str(api.port)}
        api.arguments = [local(word, addresses) for word in services["api"]["command"]]
        stack.enter_context(api)
        until(lambda: healthy(services["api"], addresses))

        assert api.client.get("/api/v1/limits").status_code == 401
        with dl.Client(api.url, token=SECRET) as client:
            [layer] = client.upload(blobs()[0])
            with pytest.raises(dl.InputError, match="limit of 7"):
                client.submit(layer["id"], chains=8)
            analysis = client.submit(layer["id"], chains=2, sweeps=20, points=200)
            analysis.wait()
            here = dl.fit(blobs()[0], chains=2, sweeps=20, points=200, progress=False)
            np.testing.assert_array_equal(analysis.fit().trace["alpha"], here.trace["alpha"])
        assert healthy(services["worker"], addresses, **settings("worker"))

        def logged(command, **wanted):
            lines = [json.loads(line) for line in command.log().splitlines() if line.startswith("{")]
            return any(line.items() >= wanted.items() for line in lines)

        until(lambda: logged(worker, job_id=analysis.id, kind="mixture", event="Done."), describe=worker.log)
        assert logged(api, job_id=analysis.id, method="GET", status=200, token="initial")
        assert not [secret for secret in VARIABLES.values() if secret in api.log() + worker.log()]
