"""What a kernel touches, and when."""
