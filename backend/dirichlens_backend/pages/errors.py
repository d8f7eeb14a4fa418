"""A browser that asks for a page gets its error as a page."""

import json

from fastapi import FastAPI, Request, Response

from dirichlens_backend import problems
from dirichlens_backend.pages.rendering import prefix, render


async def explain(request: Request, error: Exception) -> Response:
    response = await problems.explain(request, error)
    api = request.url.path.removeprefix(prefix(request)).startswith("/api/")
    if api or "text/html" not in request.headers.get("Accept", ""):
        return response
    problem = json.loads(bytes(response.body))
    title = "Nothing is here" if response.status_code == 404 else problem["title"]
    detail = "" if problem["detail"] == problem["title"] else problem["detail"]
    return render(request, "error.html", status_code=response.status_code, title=title, detail=detail)


def install(app: FastAPI) -> None:
    for kind, handler in list(app.exception_handlers.items()):
        if handler is problems.explain:
            app.add_exception_handler(kind, explain)
