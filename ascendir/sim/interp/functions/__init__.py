"""a5's vector functions. Each runs as a whole when V gets to it, on a copy of the scalars."""
