"""What a run finds of order: races and deadlocks."""
