"""Puts the checks of `dirichlens_backend.access` in front of the application."""

from typing import Any

from fastapi import FastAPI
from sqlalchemy import select

from dirichlens_backend.access import policy, sign_in
from dirichlens_backend.access.browsers import SameSite
from dirichlens_backend.access.gate import OPEN, Gate
from dirichlens_backend.access.keyring import Keyring
from dirichlens_store.store import Store
from dirichlens_store.tables import Installation


def install(app: FastAPI) -> None:
    store: Store = app.state.store
    hosts = store.settings.allowed_hosts
    if guarded := policy.needs_token(store.settings, app.state.host):
        _require_token(app, store)
        # A name that another site points here gets no cookie, so any name is safe.
        hosts = hosts or ["*"]
    app.add_middleware(SameSite, hosts=hosts, expects_proxy=guarded or store.settings.require_token is False)


def _require_token(app: FastAPI, store: Store) -> None:
    policy.provide_token(store, app.state.host)
    with store.read() as session:
        # Cookies ignore ports, and one machine may run two servers.
        app.state.cookie = f"dirichlens-{session.scalar(select(Installation.id))}"
    app.state.keyring = Keyring(store)
    app.include_router(sign_in.router)
    app.add_middleware(Gate, keyring=app.state.keyring, cookie=app.state.cookie)
    describe = app.openapi

    def openapi() -> dict[str, Any]:
        description = describe()
        description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path, operations in description["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if OPEN.fullmatch(path) else [{"token": []}]
        return description

    app.openapi = openapi  # type: ignore[method-assign]
