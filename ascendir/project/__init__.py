"""What the build files around a kernel's source say."""
