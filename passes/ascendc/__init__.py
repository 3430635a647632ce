"""What is particular to Ascend C: the compiler's share of the sync, and its restrictions."""
