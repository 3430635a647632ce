"""The simulated machine: cores, pipes, flags, signals and the scalar cache."""
