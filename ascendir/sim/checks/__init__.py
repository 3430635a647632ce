"""What a run finds: races, deadlocks and other faults."""
