"""The warm-up search. Its moves do not sample the posterior, and nothing that it visits is kept."""
