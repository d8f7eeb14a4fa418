"""The inter-battery topic model: what several views of the same documents share, and what each keeps.

counts from what a user gave     views, sources, seating, corpus
the sampler                      gibbs, priors, chain, matching, starts, run
one view from the others         inference, held_out
the report                       naming, sharing, verdict, findings
"""
