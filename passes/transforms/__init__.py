"""The passes, each in a file that is named after it."""
