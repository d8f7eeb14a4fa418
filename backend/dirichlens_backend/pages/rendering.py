"""Responses for pages and their figures."""

from functools import cache
from typing import Any

import plotly.graph_objects as go
from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from dirichlens.figures.style import as_json
from dirichlens.readers.options import ReadOptions
from dirichlens_frontend import form_layout, messages
from dirichlens_frontend.environment import templates
from dirichlens_frontend.experiment_kinds import about
from dirichlens_frontend.forms import names_in
from dirichlens_store import studies
from dirichlens_store.kinds import DEFAULT_KIND, KINDS


@cache
def _setting_names() -> set[str]:
    every = (ReadOptions, *studies.KINDS.values(), *(kind.options for kind in KINDS.values()))
    return set(form_layout.LABELS).union(*map(names_in, every))


def reworded(message: str | None) -> str:
    """A message from the library or the API, as a page says it."""
    return messages.reworded(message or "", _setting_names())


templates.filters.update(reworded=reworded)
# A kind of analysis describes itself. The frontend, which cannot import it, describes the other kinds.
templates.globals.update(about=lambda kind: KINDS.get(kind) or about(kind), default_kind=DEFAULT_KIND)


def prefix(request: Request) -> str:
    """The path that a proxy serves us under, or nothing."""
    return str(request.scope.get("root_path", "")).rstrip("/")


def server_address(request: Request) -> str:
    return f"{request.url.scheme}://{request.url.netloc}{prefix(request)}"


def render(request: Request, template: str, /, *, status_code: int = 200, **context: Any) -> HTMLResponse:
    """Fill in a template. It also gets the prefix as `root`, and the `path` below that.

    A page that names a `stream`, such as "/events", follows that route of the API from event `after`.
    """
    root = prefix(request)
    path = request.url.path.removeprefix(root)
    page = templates.get_template(template).render(context, root=root, path=path, request=request)
    return HTMLResponse(page, status_code)


def figure_response(figure: go.Figure | None) -> Response:
    """A figure for a page's plot, or "no content" while there is nothing to draw."""
    if figure is None:
        return Response(status_code=204)
    return Response(as_json(figure), media_type="application/json")
