"""Which kernels a source holds: its entries, their variants, and the program of each core."""
