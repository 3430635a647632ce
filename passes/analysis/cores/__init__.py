"""The proof across cores: two symbolic blocks, whose k-th waits pair with k-th sets."""
