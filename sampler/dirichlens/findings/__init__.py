"""Findings in words: a few sentences, made by rule from the numbers.

`evidence` holds what the rules read, and the bars that a claim must clear. `layers` speaks of one curve or
one fit, `curves` of several and their controls, and `changes` of the same examples in two networks.
"""
