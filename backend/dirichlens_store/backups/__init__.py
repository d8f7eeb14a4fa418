"""Backups, in one format for every set-up.

A backup is a folder: `backup.json` says whose it is, `backup.db` holds the rows in SQLite whatever database
they came from, and `storage/` holds each file that they name.
"""
