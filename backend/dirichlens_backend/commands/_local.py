"""What the commands that work on the database itself share."""

import functools
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from dirichlens_backend.commands import _serving


def with_store(*, migrate: bool = True) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add --data-dir, and pass the command the `store` that the settings name."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @_serving.data_dir
        @functools.wraps(command)
        def opened(data_dir: Path | None, **parameters: Any) -> None:
            from dirichlens_backend.serving import load_settings
            from dirichlens_store.store import Store

            with closing((Store.open if migrate else Store)(load_settings(data_dir))) as store:
                command(store, **parameters)

        return opened

    return decorate
