"""The cycle model as passes use it: what an op costs, and an estimate without a launch."""
