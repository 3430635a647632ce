"""The checker: proves a kernel's synchronization, or shows where it fails."""
