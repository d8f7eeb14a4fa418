"""The dashboard's pages, and the /ui/ routes that feed them. A module's `router` is mounted by name."""
