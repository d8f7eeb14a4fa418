"""What a backup holds."""

import hashlib
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError
from sqlalchemy import URL, Table, func, select, union
from sqlalchemy.orm import Session

from dirichlens.errors import InputError
from dirichlens_store import blobs
from dirichlens_store.database import Database, upsert
from dirichlens_store.settings import MIB, Settings
from dirichlens_store.tables import Base, Blob, Experiment, Job

FORMAT = 1
LABEL, DATABASE, STORAGE = "backup.json", "backup.db", "storage"

# These describe the running installation, not its users' work.
_LEFT_OUT = ("installation", "workers")
_NAMED = Blob.key.in_(union(*map(select, blobs.REFERENCES)))


class BackupLabel(BaseModel):
    format: int = FORMAT
    installation: str

    @classmethod
    def of(cls, folder: Path) -> Self:
        try:
            label = cls.model_validate_json((folder / LABEL).read_bytes())
        except (FileNotFoundError, ValidationError):
            raise InputError(f"{folder} is not a backup: it has no readable {LABEL}.") from None
        if label.format > FORMAT:
            raise InputError(f"{folder} was written by a newer Dirichlens. Upgrade Dirichlens to use it.")
        return label


def sqlite_file(path: Path, settings: Settings) -> Database:
    url = URL.create("sqlite", database=str(path)).render_as_string()
    return Database(settings.model_copy(update={"database_url": url}), shared=False)


def named_files(session: Session) -> set[str]:
    checkpoints = filter(None, session.scalars(select(Job.checkpoint)))
    return {*map(blobs.file_name, session.scalars(select(Blob.key).where(_NAMED))), *checkpoints}


def intact(name: str, path: Path) -> bool:
    """Whether a file has the digest that it is named by. A checkpoint carries checksums of its own."""
    with path.open("rb") as file:
        return (
            not name.startswith(blobs.PREFIX) or hashlib.file_digest(file, "sha256").hexdigest() == path.name
        )


def copy_rows(source: Session, target: Session) -> None:
    """Copy every table, parents first. A row that the target has already, such as a token, stays as it is."""
    mapped = {mapper.local_table: mapper.class_ for mapper in Base.registry.mappers}
    tables: list[Table] = [table for table in Base.metadata.sorted_tables if table.name not in _LEFT_OUT]
    for table in tables:
        query = select(table).where(_NAMED) if table.name == Blob.__tablename__ else select(table)
        insert = upsert(target, mapped[table]).on_conflict_do_nothing()
        for rows in source.execute(query.execution_options(yield_per=200)).mappings().partitions():
            target.connection().execute(insert, [dict(row) for row in rows])


def describe(session: Session, folder: Path) -> str:
    experiments, jobs = (session.scalar(select(func.count()).select_from(each)) for each in (Experiment, Job))
    sizes = [(folder / STORAGE / name).stat().st_size for name in named_files(session)]
    return (
        f"{experiments:,} experiments, {jobs:,} jobs and {len(sizes):,} files ({sum(sizes) / MIB:,.1f} MiB)"
    )
