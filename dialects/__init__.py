"""The IR: source dialects, the `aicore` dialect that they lower to, and the chips."""
