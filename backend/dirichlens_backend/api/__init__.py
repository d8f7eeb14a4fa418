"""The routes under /api/v1. Each module here defines a `router`."""
