"""What the checker and the inserter both know about a lowered kernel."""
