"""Runs migrations on the connection that the store passes in, within its transaction."""

from typing import Any, Literal

from alembic import context

from dirichlens_store.columns import Words
from dirichlens_store.tables import Base


def _render(kind: str, item: Any, _: Any) -> str | Literal[False]:
    # A migration must keep working when the store's own types change.
    return "sa.Text()" if kind == "type" and isinstance(item, Words) else False


context.configure(
    connection=context.config.attributes["connection"], target_metadata=Base.metadata, render_item=_render
)
with context.begin_transaction():
    context.run_migrations()
