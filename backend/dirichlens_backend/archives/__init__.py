"""A whole experiment as one zip, which another server can import."""
