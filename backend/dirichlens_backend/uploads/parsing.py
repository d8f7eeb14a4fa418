"""Run the parser on an upload, under the caps on memory and time."""

import errno
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import structlog

from dirichlens.errors import InputError
from dirichlens.readers.options import ReadLimits, ReadOptions
from dirichlens.readers.source import byte_size, listing
from dirichlens.studies.text_options import TextOptions
from dirichlens_backend.uploads import parser
from dirichlens_backend.uploads.parser import Parsed, ParsedText, ParseRequest, ParseResult
from dirichlens_backend.uploads.scratch import DISK_FULL
from dirichlens_store.errors import StorageFull, TooLarge
from dirichlens_store.settings import Settings

log = structlog.get_logger()

_POLL_SECONDS = 0.01


def read_limits(settings: Settings) -> ReadLimits:
    return ReadLimits(**settings.model_dump(include=set(ReadLimits.model_fields)))


def parse(
    folder: Path,
    files: dict[str, Path],
    labels_file: tuple[str, Path] | None,
    options: ReadOptions,
    settings: Settings,
    rows_file: Path | None = None,
) -> list[Parsed]:
    """Read `files` into .npy files in `folder`."""
    return _run(
        folder, files, settings, labels_file=labels_file, rows_file=rows_file, options=options
    ).representations


def parse_text(folder: Path, name: str, path: Path, options: TextOptions, settings: Settings) -> ParsedText:
    """Read a study's text, and say what it holds."""
    text = _run(folder, {name: path}, settings, text=options).text
    assert text is not None
    return text


def _run(folder: Path, files: dict[str, Path], settings: Settings, **asked: Any) -> ParseResult:
    request = ParseRequest(
        folder=folder, files=files, limits=read_limits(settings), seconds=settings.parse_seconds, **asked
    )
    what, request_path, errors_path = listing(list(files)), folder / "request.json", folder / "errors.txt"
    request_path.write_text(request.model_dump_json(), "utf-8")
    # It needs none of the server's settings, some of which are secrets.
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("DIRICHLENS_", "AWS_"))
    }
    environment = inherited | {"TMPDIR": str(folder), "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    with request_path.open("rb") as given, errors_path.open("wb") as errors:
        command = [sys.executable, "-P", "-m", parser.__name__]
        process = subprocess.Popen(command, stdin=given, stdout=errors, stderr=errors, env=environment)
    try:
        status = _watch(process, what, settings)
    finally:
        process.kill()
        process.wait()

    if status == errno.ENOSPC:
        raise StorageFull(DISK_FULL)
    if status != 0:
        log.warning(
            "The parser crashed", status=status, output=errors_path.read_text("utf-8", "replace")[-2000:]
        )
        raise InputError(f"Reading {what} crashed the reader, so it is probably damaged. Save it again.")
    outcome = ParseResult.model_validate_json((folder / parser.OUTCOME).read_bytes())
    if outcome.out_of_memory:
        raise TooLarge(f"Reading {what} needs more memory than this server has.")
    if outcome.refusal is not None:
        raise InputError(outcome.refusal)
    return outcome


def _watch(process: subprocess.Popen[bytes], what: str, settings: Settings) -> int:
    """Wait for the process. Resident memory is polled: torch reserves far more addresses than it uses."""
    deadline, watched = time.monotonic() + settings.parse_seconds, psutil.Process(process.pid)
    while (status := process.poll()) is None:
        if time.monotonic() > deadline:
            raise TooLarge(
                f"Reading {what} took more than this server's limit of {settings.parse_seconds:g} s "
                "(DIRICHLENS_PARSE_SECONDS). Binary formats, such as .npz, are the quickest to read."
            )
        with suppress(psutil.NoSuchProcess):
            if watched.memory_info().rss > settings.parse_memory_bytes:
                raise TooLarge(
                    f"Reading {what} needs more memory than this server's limit of "
                    f"{byte_size(settings.parse_memory_bytes)} (DIRICHLENS_PARSE_MEMORY_BYTES). "
                    "Upload fewer layers at once, or pool them first."
                )
        time.sleep(_POLL_SECONDS)
    return status
