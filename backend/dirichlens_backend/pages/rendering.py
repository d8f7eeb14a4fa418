"""Responses for pages and their figures."""

from typing import Any

import plotly.graph_objects as go
from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from dirichlens.figures.style import as_json
from dirichlens_frontend.environment import templates


def render(request: Request, template: str, /, *, status_code: int = 200, **context: Any) -> HTMLResponse:
    """Fill in a template. It gets `root`, the prefix that a proxy serves us under, and `path` below that."""
    root = request.scope.get("root_path", "").rstrip("/")
    path = request.url.path.removeprefix(root)
    page = templates.get_template(template).render(context, root=root, path=path, request=request)
    return HTMLResponse(page, status_code)


def figure_response(figure: go.Figure | None) -> Response:
    """A figure for a page's plot, or "no content" while there is nothing to draw."""
    if figure is None:
        return Response(status_code=204)
    return Response(as_json(figure), media_type="application/json")
