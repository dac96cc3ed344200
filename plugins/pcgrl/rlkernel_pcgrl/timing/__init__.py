"""Time limits on long work, which leave out the time that Numba spends compiling."""
