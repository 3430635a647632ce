"""From Ascend C source to the `ascendc` dialect."""
