"""What the address and the settings mean for access."""

from ipaddress import ip_address

from dirichlens_store import tokens
from dirichlens_store.errors import SetupError
from dirichlens_store.settings import Settings
from dirichlens_store.store import Store


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def needs_token(settings: Settings, host: str) -> bool:
    if not is_loopback(host):
        if settings.require_token is False:
            raise SetupError(
                f"Other machines can reach {host!r}, so DIRICHLENS_REQUIRE_TOKEN cannot be false there. "
                "Unset it, or listen on 127.0.0.1."
            )
        return True
    if settings.require_token is None:
        # Both are only set for a proxy, and a proxy brings other people to loopback.
        return bool(settings.allowed_hosts or settings.root_path)
    return settings.require_token


def provide_token(store: Store, host: str) -> None:
    """Refuse to start a server that needs a token and would accept none."""
    if store.settings.initial_token:
        with store.read() as session:
            known = tokens.digest(store.settings.initial_token) in {t.digest for t in tokens.every(session)}
        # One that was revoked stays so.
        if not known:
            with store.write() as session:
                tokens.set_initial(session, store.settings.initial_token)
    with store.read() as session:
        if not tokens.valid(session):
            where = "With these settings" if is_loopback(host) else f"Other machines can reach {host!r}, so"
            raise SetupError(
                f"{where} requests need a token, and there is none. Make one with "
                "`dirichlens token create NAME` (and the same --data-dir), or set DIRICHLENS_INITIAL_TOKEN."
            )
