"""Backing up an installation that is in use.

A worker deletes a checkpoint as soon as it has committed the next, so the files that a snapshot names may be
gone a moment later. Files are therefore copied first, while everything runs. Then workers are held back
just long enough to take the snapshot and copy what they have written since.
"""

import io
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import select, text
from sqlalchemy.orm import Session

from dirichlens.errors import InputError
from dirichlens_store import blobs, schema
from dirichlens_store.backups import contents
from dirichlens_store.backups.contents import DATABASE, LABEL, STORAGE, BackupLabel
from dirichlens_store.errors import Conflict, SetupError
from dirichlens_store.storage import Folder
from dirichlens_store.store import Store
from dirichlens_store.tables import ACTIVE, Artifact, Installation, Job

_TRIES = 3


def back_up(store: Store, folder: Path) -> str:
    """Make or refresh the backup in `folder`, and say what it holds. A failure spares the earlier one."""
    installation = _installation(store)
    try:
        _claim(store, folder, installation)
        files = Folder(folder / STORAGE, store.settings)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    for _ in range(_TRIES):
        try:
            return _snapshot(store, folder, files)
        except FileNotFoundError as error:
            # Most likely somebody deleted it meanwhile, and the next snapshot will not name it.
            missing = error
    raise Conflict(f"The database names a file that the storage does not have: {missing}")


def _installation(store: Store) -> str:
    """Its id. The database is not migrated first: a backup is what one makes before an upgrade."""
    head = ScriptDirectory.from_config(schema.configuration()).get_current_head()
    with store.read() as session:
        current = MigrationContext.configure(session.connection()).get_current_revision()
        if current is None:
            raise SetupError("There is nothing to back up. Check --data-dir and DIRICHLENS_DATABASE_URL.")
        if current != head:
            raise SetupError(
                f"This database has schema {current}, and this Dirichlens has {head}. "
                "Back it up with the version that it was last used with."
            )
        return session.scalars(select(Installation.id)).one()


def _claim(store: Store, folder: Path, installation: str) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        label = BackupLabel(installation=installation).model_dump_json().encode()
        Folder(folder, store.settings).write(LABEL, io.BytesIO(label), len(label))
    elif not (folder / LABEL).exists():
        raise InputError(f"{folder} is neither empty nor a backup. Name a new folder.")
    elif BackupLabel.of(folder).installation != installation:
        raise InputError(f"{folder} holds a backup of another installation. Name a new folder.")


def _snapshot(store: Store, folder: Path, files: Folder) -> str:
    # The first pass may take hours. The second catches up with it.
    for _ in range(2):
        with store.read() as session:
            names = contents.named_files(session)
        for name in names:
            with suppress(FileNotFoundError):
                _copy(store, files, [name])

    with store.read() as snapshot:
        # Both databases take the snapshot at the first query, which comes under the lock.
        embedded = store.database.embedded
        snapshot.connection(execution_options={} if embedded else {"isolation_level": "REPEATABLE READ"})
        with store.database.write() as holding:
            if embedded:
                holding.connection()
            else:
                holding.execute(text(f"LOCK TABLE {Job.__tablename__} IN EXCLUSIVE MODE"))
            _copy(store, files, _changing_files(snapshot))
        names = contents.named_files(snapshot)
        _copy(store, files, names)
        _save_rows(store, snapshot, folder)
        summary = contents.describe(snapshot, folder)

    for name, _ in list(files.listing("")):
        if name not in names:
            files.remove(name)
    return summary


def _changing_files(session: Session) -> list[str]:
    active = Job.state.in_(ACTIVE)
    checkpoints = filter(None, session.scalars(select(Job.checkpoint).where(active)))
    return [
        *checkpoints,
        *map(blobs.file_name, session.scalars(select(Artifact.key).join(Job).where(active))),
    ]


def _copy(store: Store, files: Folder, names: Iterable[str]) -> None:
    # A name is never used for other content, so a file that is there is the right one.
    for name in (name for name in names if not files.exists(name)):
        with store.storage.path(name).open("rb") as source:
            size = source.seek(0, io.SEEK_END)
            source.seek(0)
            files.write(name, source, size)
        if not contents.intact(name, files.path(name)):
            files.remove(name)
            raise Conflict(f"The stored file {name} is damaged. Copy it back from an earlier backup.")


def _save_rows(store: Store, snapshot: Session, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder, prefix="partial-") as scratch:
        copy = contents.sqlite_file(Path(scratch, DATABASE), store.settings)
        try:
            schema.upgrade(copy)
            with copy.write() as session:
                contents.copy_rows(snapshot, session)
        finally:
            copy.engine.dispose()
        Path(scratch, DATABASE).replace(folder / DATABASE)
