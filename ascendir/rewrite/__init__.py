"""Source-to-source rewrites of C++, which keep every byte that is not sync."""
