"""Keeping other sites from using the server through a visitor's browser.

There is no CORS, so another site's script can read nothing. That leaves it two ways: pointing a name of its
own at this address, which the list of hosts stops, and sending a form, which is refused by its origin.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dirichlens_backend.access.policy import is_loopback
from dirichlens_backend.pages.errors import explain
from dirichlens_backend.pages.rendering import prefix

READING = ("GET", "HEAD", "OPTIONS")

# Plotly styles its drawings inline, and saves them as pictures through data: and blob: addresses.
_COMMON_POLICY = (
    "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


def route_path(request: Request) -> str:
    """The path as the router sees it: below the proxy's prefix."""
    path: str = request.scope["path"]
    return path.removeprefix(prefix(request))


class SameSite:
    def __init__(self, app: ASGIApp, hosts: Sequence[str], expects_proxy: bool) -> None:
        """`hosts` are patterns for the names to answer to, besides loopback's."""
        self._app, self._hosts = app, [host.lower() for host in hosts]
        self._expects_proxy = expects_proxy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        # The API serves files that users stored, and none of those may run as a page.
        sources = "'none'" if route_path(request).startswith("/api/") else "'self'"
        added = _HEADERS | {"Content-Security-Policy": f"default-src {sources}; {_COMMON_POLICY}"}

        async def protect(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in added.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._unknown_host(request) or self._unexpected_proxy(request) or _cross_site(request)
        return await (await explain(request, refusal) if refusal else self._app)(scope, receive, protect)

    def _unknown_host(self, request: Request) -> HTTPException | None:
        header = request.headers.get("Host", "").lower()
        host = header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]
        if is_loopback(host) or any(fnmatchcase(host, pattern) for pattern in self._hosts):
            return None
        return HTTPException(
            421, f"This server does not answer to the name {host!r}. Add it to DIRICHLENS_ALLOWED_HOSTS."
        )

    def _unexpected_proxy(self, request: Request) -> HTTPException | None:
        if self._expects_proxy or not any(
            name in request.headers for name in ("Forwarded", "X-Forwarded-For")
        ):
            return None
        return HTTPException(
            403,
            "This request came through a proxy, and this server has no login. Set DIRICHLENS_REQUIRE_TOKEN "
            "to true, or to false if the proxy has a login of its own.",
        )


def _cross_site(request: Request) -> HTTPException | None:
    if request.method in READING:
        return None
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    if site is not None:
        ours = site in ("same-origin", "none")
    else:
        # Over plain HTTP a browser sends only the origin. A script sends neither.
        ours = origin is None or origin.partition("://")[2] == request.headers.get("Host")
    if ours:
        return None
    return HTTPException(
        403,
        "A page of another site may not change anything here. If this is the server's own page, "
        "its proxy must pass on the Host header, port included.",
    )
