"""Multi-buffering: separates tiles and gives them several buffers, so that the pipes overlap."""
