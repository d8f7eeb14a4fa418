"""The check for a token. It stands before every route, so a new route is closed unless it is listed here."""

import re
from contextlib import suppress
from urllib.parse import urlencode

from fastapi import HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dirichlens_backend.access.browsers import READING, route_path
from dirichlens_backend.access.keyring import Keyring
from dirichlens_backend.pages.errors import explain
from dirichlens_backend.pages.rendering import prefix
from dirichlens_store.errors import Unavailable

OPEN = re.compile(r"/api/v1/(health|ready)|/sign-(in|out)|/static/.*")
_STORES_NOTHING = re.compile(r"/api/v1/analyses/[^/]+/(scores|samples|predictions)")
CHALLENGE = {"WWW-Authenticate": 'Bearer realm="Dirichlens"'}


class _Revoked(Exception):
    """The token of an open stream no longer counts."""


class Gate:
    def __init__(self, app: ASGIApp, keyring: Keyring, cookie: str) -> None:
        self._app, self._keyring, self._cookie = app, keyring, cookie

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = Request(scope)
        if OPEN.fullmatch(route_path(request)):
            return await self._app(scope, receive, send)
        secret = self._secret(request)
        try:
            await self._admit(request, secret)
        except (HTTPException, Unavailable) as error:
            return await (await _refusal(request, error))(scope, receive, send)
        try:
            await self._app(scope, receive, self._while_valid(secret, send))
        except* _Revoked:
            await send({"type": "http.response.body", "body": b""})

    def _secret(self, request: Request) -> str:
        scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
        # Any other scheme is a proxy's own login.
        return credentials.strip() if scheme.lower() == "bearer" else request.cookies.get(self._cookie, "")

    async def _admit(self, request: Request, secret: str) -> None:
        if not secret:
            raise HTTPException(
                401,
                "This server needs a token. Sign in, or send the header 'Authorization: Bearer TOKEN'. "
                "The client and the command line take it from DIRICHLENS_TOKEN.",
                CHALLENGE,
            )
        token = request.state.token = await self._keyring.find(secret)
        if token is None:
            raise HTTPException(401, "This token is unknown, or has been revoked.", CHALLENGE)
        reads = request.method in READING or _STORES_NOTHING.fullmatch(route_path(request))
        if not (reads or token.can_write):
            raise HTTPException(403, f"The token {token.name!r} is read-only.")

    def _while_valid(self, secret: str, send: Send) -> Send:
        """An event stream may stay open for days, so it is checked again before each event."""
        streaming = False

        async def checked(message: Message) -> None:
            nonlocal streaming
            if message["type"] == "http.response.start":
                streaming = (
                    dict(message["headers"]).get(b"content-type", b"").startswith(b"text/event-stream")
                )
            elif streaming:
                with suppress(Unavailable):
                    if await self._keyring.find(secret) is None:
                        raise _Revoked
            await send(message)

        return checked


async def _refusal(request: Request, error: Exception) -> Response:
    unknown = isinstance(error, HTTPException) and error.status_code == 401
    if unknown and request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
        wanted = route_path(request) + (f"?{request.url.query}" if request.url.query else "")
        return RedirectResponse(f"{prefix(request)}/sign-in?{urlencode({'next': wanted})}", 303)
    return await explain(request, error)
