"""Compiled inner loops. They see arrays only, and know nothing of files, logging or progress.

A sweep gives row x to component k with weight n_k t_k(x), or to a new one with weight alpha t_0(x). For a
component with n rows, mean m and scatter S = inv(V'V), in units where the prior has m0 = 0 and S0 = I,

    log t(x) = c(n) - log |S| / 2 - (nu0 + n + 1) / 2 * log(1 + shrink |V (x - m)|^2)

where shrink = (kappa0 + n) / (kappa0 + n + 1). The last logarithm is the `stretch`; with diagonal covariance
it is summed over the columns. docs/method.md has the model.

Read the modules in this order. Their slow twins are in tests/library, where twin.py defines `Twin`.

    module        what it does                              what it is tested against
    state         the arrays, and the names of their rows
    density       the formula above, and the evidence       Twin.log_marginal, in test_kernels.py
    gibbs         the sweep                                 Twin.sweep, draw for draw
    factors       m and V, built or changed by one row      the same component, built afresh
    settling      rebuilds what a move has changed          Twin.log_joint
    split_merge   the Metropolis moves                      Twin.enumerate, in test_exactness.py
    measuring     densities, and parts of the entropies     plain Monte Carlo, in test_measures.py

The rest can wait. `screening` bounds weights in float32, and with those bounds `shortcuts` passes over rows
that stay and `drawing` places the others. Their twin is the sweep with an infinite margin, all in float64,
which in few dimensions takes its weights from `table`.
`bisection`, `carving` and `rivals` only suggest orders, starts and warm-up moves, so they cannot bias a draw.
`compiling`, `simd` and `elementary` are the tools that all are written with.
"""
