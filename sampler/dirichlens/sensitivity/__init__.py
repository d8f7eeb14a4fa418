"""How the held-out score depends on the rows that are used and the dimensions that are kept."""
