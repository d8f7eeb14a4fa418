"""Machines as they are: limits in control groups, GPUs that fail, read-only installs, Windows.

No test has a GPU or Windows. Each fakes the call that would fail there.
"""

import errno
import os
import signal
import sys
import tempfile
import weakref
from types import SimpleNamespace

import joblib
import psutil
import pytest
import torch

from dirichlens import resources
from dirichlens.errors import InputError
from dirichlens.mixture.kernels import compiling
from dirichlens_backend.supervisor import gpu_state
from dirichlens_store import workers
from dirichlens_torch import device
from dirichlens_worker import gpu
from tests.operations.programs import dirichlens
from tests.service.counting import look, submit
from tests.support.inline import drain
from tests.support.server import Worker
from tests.support.waiting import until

GIB = 2**30
NO_LIMIT_IN_VERSION_1 = 9223372036854771712
CONTROL_GROUPS = {
    "Slurm, version 2": (
        "0::/slurm/job_7/step_0/task_0",
        ["/ {}/all rw shared:4 - cgroup2 cgroup2 rw,nsdelegate"],
        {
            "all/slurm/job_7/step_0/task_0/memory.max": "max",
            "all/slurm/job_7/step_0/task_0/cpu.max": "max 100000",
            "all/slurm/job_7/step_0/memory.max": 8 * GIB,
            "all/slurm/job_7/memory.max": 4 * GIB,
            "all/slurm/job_7/cpu.max": "250000 100000",
            "all/slurm/job_8/memory.max": GIB,
        },
    ),
    "Slurm, version 1": (
        "4:memory:/slurm/job_7/step_0\n3:cpu,cpuacct:/user\n2:cpuset:/other\n0::/",
        [
            "/ {}/memory rw - cgroup cgroup rw,memory",
            "/ {}/cpu rw - cgroup cgroup rw,cpu,cpuacct",
            "/ {}/unified rw - cgroup2 cgroup2 rw",
        ],
        {
            "memory/slurm/job_7/step_0/memory.limit_in_bytes": NO_LIMIT_IN_VERSION_1,
            "memory/slurm/job_7/memory.limit_in_bytes": 4 * GIB,
            "cpu/user/cpu.cfs_quota_us": 150000,
            "cpu/user/cpu.cfs_period_us": 50000,
            "cpu/cpu.cfs_quota_us": -1,
            "cpu/cpu.cfs_period_us": 100000,
        },
    ),
    "a container that has only its own group mounted": (
        "0::/docker/abc/inner",
        ["/docker/abc {}/own ro - cgroup2 cgroup rw"],
        {"own/memory.max": 4 * GIB, "own/inner/cpu.max": "300000 100000"},
    ),
}


@pytest.fixture
def large_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "_PROCESS", tmp_path)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=512 * GIB))


@pytest.mark.parametrize("layout", CONTROL_GROUPS)
def test_limits_are_found_at_any_level_of_either_version(large_machine, tmp_path, layout):
    memberships, mounts, limits = CONTROL_GROUPS[layout]
    mountinfo = "\n".join(f"30 20 0:9 {mount.format(tmp_path)}" for mount in ["/ / rw - ext4  rw", *mounts])
    for name, content in (limits | {"cgroup": memberships, "mountinfo": mountinfo}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert (resources.usable_cores(), resources.usable_memory()) == (3, 4 * GIB)


def test_without_control_groups_the_whole_machine_counts(large_machine):
    assert (resources.usable_cores(), resources.usable_memory()) == (64, 512 * GIB)


@pytest.mark.parametrize(
    ("error", "place"),
    [
        (torch.OutOfMemoryError("Tried to allocate 2.00 GiB"), "GPU"),
        (RuntimeError("CUDA error: out of memory\nCUDA kernel errors might be reported later"), "GPU"),
        (RuntimeError("CUDA driver error: out of memory"), "GPU"),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"), "GPU"),
        (RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"), "GPU"),
        (RuntimeError("cusolver error: CUSOLVER_STATUS_ALLOC_FAILED"), "GPU"),
        (RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)"), "GPU"),
        (RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED"), "machine"),
        (RuntimeError("std::bad_alloc"), "machine"),
        (RuntimeError("unable to mmap 9 bytes from file <a>: Cannot allocate memory (12)"), "machine"),
        (OSError(errno.ENOMEM, "No room"), "machine"),
        (RuntimeError("CUDA error: an illegal memory access was encountered"), None),
        (KeyError("CUDA out of memory"), None),
    ],
)
def test_every_form_of_running_out_of_memory_is_explained(error, place):
    expected = pytest.raises(InputError, match=f"{place} ran out") if place else pytest.raises(type(error))
    with expected, device.explained_memory("Use less."):
        raise error
    wrapped = OSError("The model could not be loaded.")
    wrapped.__cause__ = error
    assert resources.exhausted_memory(wrapped) == place


@pytest.fixture
def first_kernel(monkeypatch):
    """Fakes a CUDA build whose first kernel raises the given error, or none."""

    def fake(error):
        def ones(*_, **__):
            if error:
                raise RuntimeError(error)
            return torch.zeros(1)

        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)

    device.cuda_fault.cache_clear()
    yield fake
    device.cuda_fault.cache_clear()


@pytest.mark.parametrize(
    "error",
    [
        "CUDA error: no kernel image is available for execution on the device\nSearch for it.",
        "The NVIDIA driver on your system is too old (found version 12020). Please update your GPU driver.",
    ],
)
def test_a_gpu_that_this_build_cannot_use_is_not_used_or_shown(first_kernel, caplog, error):
    first_kernel(error)
    with pytest.warns(UserWarning, match=r"Using the CPU.*driver 580.*V100.*cu126"):
        assert device.default_device().type == "cpu"
    assert gpu.device_name("0") == "cpu"
    assert error[:40] in caplog.text


@pytest.mark.parametrize("error", [None, "CUDA error: out of memory"])
def test_a_gpu_that_works_is_used_even_if_it_is_full_just_now(first_kernel, error):
    first_kernel(error)
    assert (device.default_device().type, gpu.device_name("0")) == ("cuda", "cuda 0")


def test_a_worker_and_check_tell_of_a_gpu_that_cannot_be_used(store, tmp_path):
    (tmp_path / "nvidia-smi").touch(0o755)
    # CUDA finds no GPU of this name, so this holds on a machine that has one, too.
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": "GPU-none"}

    def listed():
        with store.read() as session:
            return workers.alive(session, store.settings)

    with Worker(store.settings.data_dir, "gpu", env) as started:
        checked = dirichlens("check", "--data-dir", store.settings.data_dir, env=env)
        assert [worker.device for worker in until(listed, describe=started.log)] == ["cpu"]
    assert "The worker for GPU GPU-none uses the CPU" in started.log()
    assert checked.exit_code == 0
    assert checked.stdout.splitlines()[-1].startswith(f"gpu GPU-none  PyTorch {torch.__version__}")


def test_check_tells_of_a_pytorch_that_does_not_load_also_without_unix_signals(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise OSError('c10.dll is missing')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delattr(signal, "SIGKILL")
    assert gpu_state("0") == "PyTorch exited with status 1. OSError: c10.dll is missing"


@pytest.fixture
def cuda(monkeypatch):
    """Fakes a GPU in use. Once it has a `fault`, every call raises that."""
    state = SimpleNamespace(fault=None, emptied=lambda: None)

    def synchronize():
        if state.fault:
            raise state.fault

    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "synchronize", synchronize)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: synchronize() or state.emptied())
    monkeypatch.setattr(os, "_exit", sys.exit)
    return state


def test_a_sticky_cuda_error_fails_one_job_and_ends_the_worker(store, counting, cuda):
    full, guilty, innocent = (submit(store, to=1, tag=tag) for tag in ("full", "guilty", "innocent"))

    def step(job, count):
        if job.id == full:
            raise RuntimeError("CUDA error: out of memory")
        cuda.fault = RuntimeError("CUDA error: device-side assert triggered")
        raise cuda.fault

    counting.before_step = step
    with pytest.raises(SystemExit):
        drain(store)
    assert look(store, full).error.startswith("Out of GPU memory")
    assert "device-side assert" in look(store, guilty).error
    assert (look(store, innocent).state, look(store, innocent).attempt) == ("queued", 0)


def test_a_jobs_gpu_memory_is_given_back_before_the_next_and_after_the_last(store, counting, cuda):
    tensors, alive = weakref.WeakSet(), []

    def allocate(job, count):
        tensors.add(tensor := torch.zeros(1))
        tensor.cycle = tensor

    counting.before_step = allocate
    cuda.emptied = lambda: alive.append((len(counting.steps), len(tensors)))
    for _ in range(2):
        submit(store, to=1)
    drain(store)
    assert alive[-2:] == [(1, 0), (2, 0)]


@pytest.mark.parametrize("fault", ["read-only", "quota"])
def test_kernels_run_where_they_cannot_be_cached(monkeypatch, fault):
    def refuse(*_, **__):
        raise OSError(errno.EROFS if fault == "read-only" else errno.EDQUOT, fault)

    def double(x):
        return 2 * x

    if fault == "read-only":
        # It is how numba tries each folder. Permissions would not stop a test that runs as root.
        monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    else:
        monkeypatch.setattr(os, "replace", refuse)
    with pytest.warns(UserWarning, match="NUMBA_CACHE_DIR"):
        assert compiling.kernel(double)(2) == 4


@pytest.mark.parametrize("command", ["serve", "demo", "worker"])
def test_on_windows_the_service_says_at_once_that_it_cannot_run(monkeypatch, tmp_path, command):
    monkeypatch.setattr("dirichlens_backend.serving.sys", SimpleNamespace(platform="win32"))
    refused = dirichlens(command, "--data-dir", tmp_path / "data")
    assert refused.exit_code == 2
    assert "WSL 2" in refused.output
    assert not (tmp_path / "data").exists()
