"""The order that other cores and the caller see, which no data dependence shows."""
