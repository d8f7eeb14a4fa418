import subprocess
import sys

import click

from dirichlens_backend.commands import _printing


@click.command("check-gpu")
def command() -> None:
    """Check a GPU's results against the CPU's, and time it.

    It covers training, extraction and the Gaussian-process models, on the first GPU in CUDA_VISIBLE_DEVICES.
    The exit status is 1 if there is no GPU or a result differs. A speed below its target is only reported.
    """
    # In a process of its own, as a worker is: this package never loads torch.
    if subprocess.run([sys.executable, "-P", "-m", "dirichlens_torch.checking"], check=False).returncode:
        raise click.exceptions.Exit(_printing.FAILED)
