"""Sending files, under the names that a browser saves them by."""

import re
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from fastapi import Response

if TYPE_CHECKING:
    import pandas as pd

TABLE_TYPES = {"csv": "text/csv; charset=utf-8", "parquet": "application/vnd.apache.parquet"}
ANY_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"*/*": {}}}}


def saved_as(name: str, file: str) -> dict[str, str]:
    """The header that puts the words of a user's `name` before `file`, in ASCII and in full (RFC 6266)."""
    plain, whole = ("-".join([*re.findall(word, name[:60]), file]) for word in ("[A-Za-z0-9]+", r"[^\W_]+"))
    extended = "" if whole == plain else f"; filename*=UTF-8''{quote(whole)}"
    return {"Content-Disposition": f'attachment; filename="{plain}"{extended}'}


def table_response(frame: "pd.DataFrame", name: str, file: str) -> Response:
    from dirichlens.exports.files import to_csv, to_parquet

    suffix = file.partition(".")[2]
    content = (to_csv if suffix == "csv" else to_parquet)(frame)
    return Response(content, media_type=TABLE_TYPES[suffix], headers=saved_as(name, file))
