"""Alembic migrations, applied whenever a store is opened.

After changing the tables, write the next one with ``python -m dirichlens_migrations "What it does"``.
"""
