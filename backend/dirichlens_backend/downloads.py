"""What a browser calls a file that it saves."""

import re
from urllib.parse import quote


def saved_as(name: str, file: str) -> dict[str, str]:
    """The header that puts the words of a user's `name` before `file`, in ASCII and in full (RFC 6266)."""
    plain, whole = ("-".join([*re.findall(word, name[:60]), file]) for word in ("[A-Za-z0-9]+", r"[^\W_]+"))
    extended = "" if whole == plain else f"; filename*=UTF-8''{quote(whole)}"
    return {"Content-Disposition": f'attachment; filename="{plain}"{extended}'}
