"""The inserter: plans the missing flags and barriers, and writes them into the author's IR."""
