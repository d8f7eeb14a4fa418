"""Long work in resumable steps. The library runs it to its end here, and a worker commits it step by step."""

import signal
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple, Protocol

from dirichlens.arrays import Array
from dirichlens.options import whole_number
from dirichlens.origins import Origins
from dirichlens.recordings import Recording
from dirichlens.resources import usable_threads
from dirichlens.results.result import Result

FIT = "fit"
"""The name under which a finished analysis's result is stored."""


class Input(Protocol):
    """A matrix to analyse. A worker's are read only when they are asked for."""

    @property
    def name(self) -> str: ...
    @property
    def values(self) -> Any: ...
    @property
    def labels(self) -> Any: ...
    @property
    def view(self) -> str: ...
    @property
    def origins(self) -> Origins | None: ...
    @property
    def column_names(self) -> Sequence[str] | None: ...


class GivenInput(NamedTuple):
    """An `Input` as a caller passed it."""

    name: str
    values: Any
    labels: Any = None
    view: str = "examples"
    origins: Origins | None = None
    column_names: Sequence[str] | None = None


@dataclass(frozen=True, kw_only=True)
class Site:
    """What the place where a study runs offers to its tasks."""

    own_data: Callable[[], Path | None] = lambda: None
    """The user's images or text, if the study has any. A worker fetches them when they are asked for."""
    datasets: Path | None = None
    """The folder of the named data sets."""
    device: Any = None
    """A `torch.device`. By default the best that the machine has."""
    serverless: bool = True
    """Then a model may be a local folder, no pictures are wanted, and only files outlast the process."""
    private_models: bool = True
    """Whether this machine's Hugging Face token, and any model in its cache, may be used."""
    loaded: dict[str, Any] = field(default_factory=dict)
    """What one task of the study has loaded, for the next in the same process."""


@dataclass(frozen=True)
class Task:
    """What a `Work` is made from."""

    inputs: Sequence[Input]
    options: Mapping[str, Any]
    files: Mapping[str, bytes]
    """Those that its steps have written so far. A step can read what earlier steps wrote."""
    checkpoint: bytes | None = None
    """Where to go on from, or None at the very beginning."""
    earlier: Sequence["Task"] = ()
    """Of the tasks that it waited for, those that succeeded, with their options and files."""
    site: Site = field(default_factory=Site)


@dataclass(frozen=True, kw_only=True)
class Step:
    """What some work added. A None leaves things as they were."""

    completed: float | None = None
    total: float | None = None
    stage: str | None = None
    note: str = ""
    """A few words for a progress bar."""
    progress: Sequence[tuple[str, dict[str, Any]]] = ()
    """Named records, for those who follow the work live."""
    files: Mapping[str, bytes | None] = field(default_factory=dict)
    """Files to add or replace. None removes one."""
    recordings: Iterable[Recording] = ()
    """Representations, which whoever runs the work analyses."""
    pictures: Array | None = None
    """A small one for each example that the recordings have rows of."""
    result: Result | None = None
    """The last step of an analysis has it."""
    done: bool = False
    """Whether this is the last step. A result implies it."""
    overlap: bool = False
    """Whether the next step may start before this one is stored. It must then not read this one's files."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "done", self.done or self.result is not None)


class Work(ABC):
    """Made from a `Task`. Its result depends neither on the steps' lengths nor on being resumed."""

    unit = "step"
    """What `completed` and `total` count."""

    @abstractmethod
    def advance(self, seconds: float, threads: int) -> Step:
        """Work for about that long."""

    @abstractmethod
    def checkpoint(self) -> bytes:
        """What, with the task's files, is needed to go on after the last step."""

    def summary(self) -> Mapping[str, Any] | None:
        """The report so far, ready for JSON."""
        return None

    def cut_short(self, threads: int) -> Result | None:
        """The result of the steps so far, if they have one."""
        return None


def store_files(step: Step, files: MutableMapping[str, bytes]) -> None:
    for name, content in step.files.items():
        if content is None:
            del files[name]
        else:
            files[name] = content


def show_step(step: Step, bar: Any) -> None:
    """Bring a tqdm bar up to date."""
    bar.total = step.total or bar.total
    bar.set_description(step.stage, refresh=False)
    bar.set_postfix_str(step.note, refresh=False)
    bar.update((step.completed or bar.n) - bar.n)


def finish(work: Work, files: dict[str, bytes], *, progress: bool | None, threads: int | None) -> Any:
    """Run `work`, whose task has these `files`, to its result. Ctrl-C gives the result so far, if any."""
    from tqdm.auto import tqdm

    count = usable_threads() if threads is None else whole_number("threads", threads, least=1)
    hidden = None if progress is None else not progress
    with _deferred_interrupt() as interrupted, tqdm(unit=work.unit, disable=hidden) as bar:
        while not interrupted.is_set():
            step = work.advance(0.5, count)
            store_files(step, files)
            if step.result is not None:
                return step.result
            show_step(step, bar)
    if (result := work.cut_short(count)) is None:
        raise KeyboardInterrupt
    return result


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Note the first Ctrl-C, so that no step is cut off in its middle. A second is raised as usual."""
    interrupted, usual = threading.Event(), signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield interrupted
        return

    def note(number: int, frame: FrameType | None) -> None:
        try:
            usual(number, frame)
        except KeyboardInterrupt:
            if interrupted.is_set():
                raise
            interrupted.set()

    signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, usual)
