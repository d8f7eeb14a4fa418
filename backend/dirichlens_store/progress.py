"""What jobs report as they go."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from dirichlens_store.tables import Job, Progress


def rows(
    session: Session, job_id: str, *, name: str | None = None, after: int = 0, limit: int | None = None
) -> list[Progress]:
    query = select(Progress).where(Progress.job_id == job_id, Progress.seq > after)
    if name is not None:
        query = query.where(Progress.name == name)
    return list(session.scalars(query.order_by(Progress.seq).limit(limit)))


def append(session: Session, job: Job, entries: Iterable[tuple[str, dict[str, Any]]]) -> None:
    """Add rows to a job that this transaction has locked."""
    values = [
        {"job_id": job.id, "seq": seq, "name": name, "completed": job.completed, "data": data}
        for seq, (name, data) in enumerate(entries, job.seq + 1)
    ]
    if values:
        job.seq += len(values)
        session.execute(insert(Progress), values)
