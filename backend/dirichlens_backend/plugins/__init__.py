"""Middleware and the like. Each module here defines ``install(app)``; they run in order of name."""
