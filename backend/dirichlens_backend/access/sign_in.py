"""Signing in with a token, which the browser then keeps in a cookie."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from dirichlens_backend.access.gate import CHALLENGE
from dirichlens_backend.pages.rendering import prefix, render

router = APIRouter(include_in_schema=False, max_body_size=16_384)

_COOKIE_SECONDS = 30 * 24 * 3600
# Browsers read "//host" and "/\host" as another site, and drop tabs and newlines before they look.
_OWN_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f]*")


@router.get("/sign-in")
async def sign_in_page(request: Request, next: str = "/") -> Response:
    return render(request, "sign-in.html", next=next)


@router.post("/sign-in")
async def sign_in(
    request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    secret = token.strip()
    request.state.token = await request.app.state.keyring.find(secret)
    if request.state.token is None:
        refusal = render(request, "sign-in.html", status_code=401, next=next, refused=True)
        refusal.headers.update(CHALLENGE)
        return refusal
    response = RedirectResponse(prefix(request) + (next if _OWN_PATH.fullmatch(next) else "/"), 303)
    response.set_cookie(value=secret, max_age=_COOKIE_SECONDS, **_cookie(request))
    return response


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    response = RedirectResponse(f"{prefix(request)}/sign-in", 303)
    response.delete_cookie(**_cookie(request))
    return response


def _cookie(request: Request) -> dict[str, Any]:
    return {
        "key": request.app.state.cookie,
        "path": prefix(request) or "/",
        "httponly": True,
        "samesite": "lax",
        "secure": request.url.scheme == "https",
    }
