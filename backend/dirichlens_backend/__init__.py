"""The API process and the command line."""
