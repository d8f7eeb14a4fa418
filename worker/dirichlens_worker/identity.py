"""What a worker says about itself, and its share of the machine's cores."""

import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import psutil
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dirichlens.resources import usable_cores, usable_threads
from dirichlens_store import workers
from dirichlens_store.columns import new_id, now
from dirichlens_store.database import upsert
from dirichlens_store.settings import Settings
from dirichlens_store.tables import Worker


@dataclass(frozen=True)
class Identity:
    id: str
    host: str
    pid: int
    machine: str
    queues: list[str]
    threads: int
    device: str
    memory: int
    cores: int

    @classmethod
    def here(
        cls, settings: Settings, queues: Sequence[str], *, id: str | None = None, device: str = "cpu"
    ) -> Self:
        return cls(
            id=id or new_id(),
            host=socket.gethostname(),
            pid=os.getpid(),
            machine=_machine(),
            queues=list(queues),
            threads=settings.threads or usable_threads(),
            device=device,
            memory=workers.local_memory(settings),
            cores=usable_cores(),
        )

    def report(self, session: Session, *, idle: bool = False) -> None:
        known = {name: value for name, value in asdict(self).items() if name in Worker.__table__.columns}
        row = upsert(session, Worker).values(known)
        news = {"seen_at": now(), "job_id": None} if idle else {"seen_at": now()}
        session.execute(row.on_conflict_do_update(index_elements=["id"], set_=news))

    def share_of_cores(self, session: Session, settings: Settings) -> int:
        """An equal part of the cores for each of the machine's busy workers, up to its own `threads`."""
        if settings.threads:
            return settings.threads
        others = select(func.count()).where(
            Worker.machine == self.machine,
            Worker.id != self.id,
            Worker.job_id.is_not(None),
            Worker.seen_at > now() - settings.lease_seconds,
        )
        return min(max(self.cores // (1 + (session.scalar(others) or 0)), 1), self.threads)


def _machine() -> str:
    """Containers on one machine differ in host name but share a boot, and pinned workers differ in cores."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {psutil.Process().cpu_affinity()}"
    return socket.gethostname()
