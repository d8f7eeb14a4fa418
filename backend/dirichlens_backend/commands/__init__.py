"""One module for each command, named after it, that defines a click `command`.

``--help`` imports them all, so each imports what it needs only when it runs.
"""
