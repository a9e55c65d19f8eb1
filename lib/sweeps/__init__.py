"""A grid of settings and seeds → one tidy table. `lib.sweeps.run.run_sweep` is the way in."""
