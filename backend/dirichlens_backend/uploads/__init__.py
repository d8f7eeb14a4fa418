"""Uploaded files: kept on disk, and read in a process of their own."""
