"""All that is known about the formats of earlier releases. The rest of the code knows only today's.

`containers` upgrades a file as it is opened. `records` upgrades what a server holds about its jobs and data
sets, for the database's migrations and for archives. Both work on plain JSON and arrays, and use none of
today's classes, which may change.
"""
