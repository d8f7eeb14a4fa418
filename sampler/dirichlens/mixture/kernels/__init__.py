"""Compiled inner loops. They see arrays only, and know nothing of files, logging or progress."""
