"""The control-flow graph, unfolded by the facts that decide a path's buffers and flags."""
