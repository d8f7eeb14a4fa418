"""Restoring a backup: files first, then every row in one transaction. The backup itself is only read."""

import shutil
import tempfile
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from dirichlens.errors import InputError
from dirichlens_store import recovery, schema, workers
from dirichlens_store.backups import contents
from dirichlens_store.backups.contents import DATABASE, STORAGE, BackupLabel
from dirichlens_store.errors import Conflict, SetupError
from dirichlens_store.store import Store
from dirichlens_store.tables import Dataset, Experiment, Job


def restore(store: Store, folder: Path) -> str:
    """Fill an empty store from the backup in `folder`, and say what it held."""
    BackupLabel.of(folder)
    if not (folder / DATABASE).exists():
        raise InputError(f"The backup in {folder} was never finished: it has no {DATABASE}.")
    if not (folder / DATABASE).stat().st_size:
        raise InputError(f"{folder / DATABASE} is damaged: it is empty.")
    _require_unused(store)
    with tempfile.TemporaryDirectory(dir=store.settings.data_dir, prefix="restoring-") as scratch:
        # An older backup is migrated, and that happens to a copy.
        saved = contents.sqlite_file(
            shutil.copyfile(folder / DATABASE, Path(scratch, DATABASE)), store.settings
        )
        try:
            try:
                schema.upgrade(saved)
            except SetupError as error:
                raise InputError(f"{folder / DATABASE}: {error}") from error
            with saved.read() as source:
                _restore_files(store, source, folder / STORAGE)
                _restore_rows(store, source)
                return contents.describe(source, folder)
        finally:
            saved.engine.dispose()


def _require_unused(store: Store) -> None:
    with store.read() as session:
        if any(session.scalar(select(table.id).limit(1)) for table in (Experiment, Dataset, Job)):
            raise Conflict(
                "This installation holds data, and a restore never overwrites any. "
                "Restore into a new data folder or an empty database."
            )
        # They would take the restored files for orphans until the rows are there.
        if workers.alive(session, store.settings):
            raise Conflict("Workers are running here. Stop them, restore, and then start them again.")
    store.ownership.confirm()


def _restore_files(store: Store, source: Session, storage: Path) -> None:
    names = contents.named_files(source)
    for name in names:
        path = storage / name
        if ".." in Path(name).parts or not name.startswith(("blobs/", "checkpoints/")):
            raise InputError(f"The backup names a file outside its storage: {name!r}. Nothing was restored.")
        if not (path.is_file() and contents.intact(name, path)):
            raise InputError(f"{path} is missing or damaged. Nothing was restored.")
    for name in names:
        with (storage / name).open("rb") as file:
            store.storage.write(name, file, (storage / name).stat().st_size)


def _restore_rows(store: Store, source: Session) -> None:
    with store.write() as session:
        contents.copy_rows(source, session)
        for worker in set(filter(None, session.scalars(select(Job.worker_id)))):
            recovery.worker_ended(session, store.settings, worker, None)
