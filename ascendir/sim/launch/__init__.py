"""From what a user asks for to a kernel's bound arguments, and the comparison of its results."""
