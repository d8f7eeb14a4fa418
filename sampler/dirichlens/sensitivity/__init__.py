"""How the held-out figure depends on the rows that are used and the dimensions that are kept."""
