"""A server whose data folder fills up. The disk is a small tmpfs that only that server has mounted."""

import errno
import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tests.support.faults import workload
from tests.support.seed import blobs
from tests.support.server import DIRICHLENS, Server
from tests.support.waiting import until

_MOUNTED = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
_MOUNTED.append('mount -t tmpfs -o size=48m tmpfs "$0" && exec "$@"')


def possible():
    """Whether this system lets a process have mounts of its own."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            return subprocess.run([*_MOUNTED, folder, "true"], capture_output=True).returncode == 0
        except FileNotFoundError:
            return False


class _OnSmallDisk(Server):
    def start(self):
        self.data_dir.mkdir()
        with self._log.open("ab") as log:
            command = [*_MOUNTED, self.data_dir, DIRICHLENS, *self.arguments]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        until(self._answers, describe=self.log)
        return self

    def fill(self):
        """Take every free byte, and return the file that holds them."""
        filler = Path(f"/proc/{self.process.pid}/root{self.data_dir}/filler")
        assert filler.parent.stat().st_dev != self.data_dir.stat().st_dev, "This is not the small disk."
        with filler.open("ab", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(4096))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
        return filler


def run(cluster, sweeps):
    """Return what users were told. Raise if anything was harmed."""
    env = {"DIRICHLENS_MIN_FREE_BYTES": str(2**20), "DIRICHLENS_STEP_SECONDS": "0.02"}
    env |= cluster.env() if cluster else {}
    with tempfile.TemporaryDirectory() as folder, _OnSmallDisk(Path(folder, "data"), 1, env) as server:
        client = server.client

        def upload(seed):
            np.save(file := io.BytesIO(), blobs(seed=seed)[0])
            return client.post("/api/v1/representations", files={"file": ("layer.npy", file.getvalue())})

        def state(id):
            return client.get(f"/api/v1/analyses/{id}").raise_for_status().json()

        layer = upload(0).raise_for_status().json()["representations"][0]
        request = {"representation_id": layer["id"], "chains": 2, "sweeps": sweeps, "warmup": 20}
        server.wait(earlier := workload.submit(client, request), timeout=900)
        expected = workload.results(client, earlier)

        struck = workload.submit(client, request)
        until(lambda: state(struck)["completed"] > 0)
        filler = server.fill()
        assert state(struck)["state"] != "done", "The analysis was too short to be struck."
        refusal = upload(1)
        assert refusal.status_code == 507, refusal.text
        told = {"upload": refusal.json()["detail"]}
        # With a full database the failure itself cannot be recorded, and the job waits for room instead.
        until(
            lambda: state(struck)["state"] != "running" or "disk is full" in server.log(), describe=server.log
        )
        told["analysis"] = state(struck)["error"] or state(struck)["waiting"] or f"({state(struck)['state']})"
        assert workload.results(client, earlier) == expected, "Reading needs no room."

        filler.unlink()
        upload(1).raise_for_status()

        def finished():
            if (now := state(struck)["state"]) == "failed":
                assert "full" in state(struck)["error"]
                client.post(f"/api/v1/analyses/{struck}/resume").raise_for_status()
            return now == "done"

        until(finished, 900, server.log)
        assert workload.results(client, struck) == workload.results(client, earlier) == expected
        assert client.get("/api/v1/representations").json()["total"] == 2
        return told
