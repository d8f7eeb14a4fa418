"""Requests that are safe to send again, and what their failures mean."""

import json
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import httpx
import tenacity
from pydantic_core import to_json

from dirichlens.errors import InputError

Json = dict[str, Any]
Result = TypeVar("Result")

_PASSING = (429, 502, 503, 504)
# A server that has never answered more likely has another address than a brief outage.
_FIRST_CONTACT_SECONDS = 3.0
# An upload is answered only once it has been read.
_TIMEOUT = httpx.Timeout(900, connect=10)


class Missing(InputError):
    """The server has nothing of that id."""


class Denied(InputError):
    """The token is missing, revoked or may not do this."""


class _Passing(ConnectionError):
    """A failure that may be gone at the next try."""


class Connection:
    def __init__(self, url: str, token: str | None, patience: float) -> None:
        self.url = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/api/v1")
        try:
            base = httpx.URL(f"{self.url}/api/v1/")
        except httpx.InvalidURL as error:
            raise InputError(f"{url!r} is not a server's address: {error}.") from error
        if base.scheme not in ("http", "https") or not base.host:
            raise InputError(f"{url!r} is not a server's address, such as http://127.0.0.1:8000.")
        self._http = httpx.Client(
            base_url=base,
            headers={"Authorization": f"Bearer {token.strip()}"} if token else {},
            timeout=_TIMEOUT,
            # A cluster's proxy variables are not meant for this machine's own server.
            trust_env=base.host not in ("localhost", "127.0.0.1", "::1"),
        )
        self._patience, self._answered = patience, False

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Json:
        return self._json(
            "GET", path, params={name: value for name, value in query.items() if value is not None}
        )

    def pages(self, path: str, **query: Any) -> Iterator[Json]:
        """Every item of a list."""
        offset, total = 0, 1
        while offset < total:
            page = self.get(path, limit=200, offset=offset, **query)
            yield from page["items"]
            offset, total = offset + 200, page["total"]

    def post(self, path: str, body: Json | None = None, *, key: str | None = None) -> Json:
        """Every try has the same `key`, by which the server knows a request that it has carried out."""
        content = None if body is None else encode(body)
        return self._json(
            "POST", path, content=content, headers=_once(key) | {"Content-Type": "application/json"}
        )

    def post_files(
        self, path: str, files: list[tuple[str, str, Path]], fields: Json, *, key: str | None = None
    ) -> Json:
        """`files` are a form's field, a name and a path each. They are streamed from disk."""
        # A server that refuses a body hangs up on it, which would look like an outage.
        size, limit = sum(path.stat().st_size for *_, path in files), self.get("limits")["max_upload_bytes"]
        if size > limit:
            raise InputError(f"The upload is {size:,} bytes, and {self.url} takes at most {limit:,}.")
        with ExitStack() as stack:
            parts = [(field, (name, stack.enter_context(file.open("rb")))) for field, name, file in files]
            given = {name: value for name, value in fields.items() if value is not None}
            return self._json("POST", path, files=parts, data=given, headers=_once(key))

    def delete(self, path: str) -> None:
        # An earlier try, whose answer was lost, may have deleted it.
        with suppress(Missing):
            self._send("DELETE", path, httpx.Response.read)

    def download(self, path: str, target: Path) -> Path:
        """Write `target` whole or not at all."""
        partial = target.with_name(f"{target.name}.{uuid.uuid4().hex[:8]}.partial")

        def save(response: httpx.Response) -> None:
            with partial.open("wb") as file:
                file.writelines(response.iter_bytes())

        try:
            self._send("GET", path, save)
            return partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def content(self, path: str) -> bytes:
        return self._send("GET", path, httpx.Response.read)

    def _json(self, method: str, path: str, **request: Any) -> Json:
        try:
            return dict(json.loads(self._send(method, path, httpx.Response.read, **request)))
        except json.JSONDecodeError as error:
            raise ConnectionError(f"What answers at {self.url} is not a Dirichlens server.") from error

    def _send(
        self, method: str, path: str, use: Callable[[httpx.Response], Result], **request: Any
    ) -> Result:
        def attempt() -> Result:
            try:
                with self._http.stream(method, path, **request) as response:
                    self._answered = True
                    return use(response) if response.is_success else self._refuse(response)
            except httpx.TransportError as error:
                raise _Passing(f"Cannot reach {self.url}: {error}. Is `dirichlens serve` running?") from error

        # Counted from the first failure, because a large upload may itself take longer than the patience.
        failed_at: list[float] = []

        def out_of_patience(state: tenacity.RetryCallState) -> bool:
            failed_at.append(time.monotonic())
            patience = self._patience if self._answered else min(self._patience, _FIRST_CONTACT_SECONDS)
            return failed_at[-1] - failed_at[0] >= patience

        retry, wait = tenacity.retry_if_exception_type(_Passing), tenacity.wait_random_exponential(0.2, 3)
        return tenacity.Retrying(retry=retry, wait=wait, stop=out_of_patience, reraise=True)(attempt)

    def _refuse(self, response: httpx.Response) -> NoReturn:
        response.read()
        status, ours = response.status_code, "problem+json" in response.headers.get("Content-Type", "")
        detail = (
            response.json()["detail"] if ours else f"{self.url} answered {status} {response.reason_phrase}."
        )
        if status in _PASSING:
            raise _Passing(detail)
        if not ours or response.is_server_error:
            moved = f" It points to {response.headers['Location']}." if response.has_redirect_location else ""
            raise ConnectionError(detail + moved)
        hint = " Pass a token, or set DIRICHLENS_TOKEN." if status == 401 else ""
        raise {401: Denied, 403: Denied, 404: Missing}.get(status, InputError)(detail + hint)


def encode(body: Json) -> bytes:
    return to_json(body, fallback=_plain)


def _once(key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": key or uuid.uuid4().hex}


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise InputError(f"A setting cannot be a {type(value).__name__}.")
    return value.tolist()
