"""Users' own images and text, for studies to run on."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Form, UploadFile
from sqlalchemy import select
from sqlalchemy.orm import Session

from dirichlens.errors import InputError
from dirichlens.studies.image_files import ImageFiles, holds_images
from dirichlens.studies.lines import read_lines
from dirichlens_backend.dependencies import Awaited, Paging, StoreDep
from dirichlens_backend.uploads.parsing import read_limits
from dirichlens_backend.uploads.scratch import PendingBlobs, check_size, keep, scratch
from dirichlens_store import blobs, rows
from dirichlens_store.settings import Settings
from dirichlens_store.tables import Dataset
from dirichlens_store.views import ApiModel, Page

router = APIRouter(prefix="/datasets", tags=["studies"])

DataKind = Literal["images", "text"]

_DESCRIBED = {"images": "a zip of images", "text": "a text file"}
_MOST_CLASSES = 10_000


class DatasetView(ApiModel):
    id: str
    name: str
    kind: DataKind
    examples: int
    classes: list[str]
    notices: list[str]
    sha256: str
    created_at: datetime

    @classmethod
    def of(cls, row: Dataset) -> Self:
        return cls.model_validate(vars(row) | row.details | {"sha256": row.key})


@router.post("", status_code=201)
def upload_dataset(
    store: StoreDep,
    once: Awaited,
    file: UploadFile,
    labelled: Annotated[bool, Form(description="Each line of text starts with its label and a tab.")] = False,
    kind: Annotated[DataKind | None, Form(description="Refuse a file that holds the other kind.")] = None,
) -> DatasetView:
    """Store a zip of images, with a folder for each class if any, or text with one example a line.

    Images are only listed here. They are decoded by the study that uses them.
    """
    check_size([file], store.settings)
    with scratch(store.settings) as folder, PendingBlobs(store) as pending:
        path, name = folder / "upload", (file.filename or "upload")[:200]
        asked = [name, keep(file.file, path, store.settings), labelled]
        held = "images" if holds_images(path) else "text"
        if kind and kind != held:
            raise InputError(f"{name} is not {_DESCRIBED[kind]}.")
        details = _images(path, store.settings) if held == "images" else _text(path, labelled)
        key = pending.put(path)

        def add(session: Session) -> DatasetView:
            blobs.unpin(session, key)
            session.add(dataset := Dataset(name=name, kind=held, key=key, details=details))
            session.flush()
            session.refresh(dataset)
            return DatasetView.of(dataset)

        return pending.commit(lambda session: once(session, asked, lambda: add(session)))


def _images(path: Path, settings: Settings) -> dict[str, Any]:
    with ImageFiles(path, read_limits(settings)) as files:
        notices = ["Each folder is a class." if files.labels else "The images are not in class folders."]
        if files.is_test is not None:
            notices.append(f"{sum(files.is_test):,} images are in a test folder, and are not trained on.")
        if files.others:
            notices.append(f"Left out {files.others:,} file(s) not named as images.")
        return _details(len(files.names), files.labels, notices)


def _text(path: Path, labelled: bool) -> dict[str, Any]:
    lines = read_lines(path, labelled=labelled)
    notices = ["Each line that is not blank is one example, the first one included."]
    if not labelled and all("\t" in text for text in lines.texts):
        notices.append("Every line holds a tab. If a label comes before it, set labelled.")
    return _details(len(lines.texts), lines.labels, notices)


def _details(examples: int, labels: Sequence[str] | None, notices: list[str]) -> dict[str, Any]:
    classes = sorted(set(labels or ()))
    if len(classes) > _MOST_CLASSES:
        raise InputError(f"There are {len(classes):,} different labels, and the limit is {_MOST_CLASSES:,}.")
    return {"examples": examples, "classes": classes, "notices": notices}


@router.get("")
def list_datasets(store: StoreDep, paging: Paging) -> Page[DatasetView]:
    """Newest first."""
    query = select(Dataset).order_by(Dataset.created_at.desc(), Dataset.id)
    with store.read() as session:
        found, total = rows.page(session, query, **vars(paging))
    return Page(items=[DatasetView.of(row) for row in found], total=total, **vars(paging))


@router.get("/{id}")
def get_dataset(store: StoreDep, id: str) -> DatasetView:
    with store.read() as session:
        return DatasetView.of(rows.one(session, Dataset, id))


@router.delete("/{id}", status_code=204)
def delete_dataset(store: StoreDep, id: str) -> None:
    """Delete it. Studies that were started on it keep the file until they are deleted too."""
    with store.write() as session:
        session.delete(dataset := rows.one(session, Dataset, id))
    store.blobs.release([dataset.key])
