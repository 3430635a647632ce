"""IR generation by partial evaluation: constants fold, calls are inlined, the rest is emitted."""
