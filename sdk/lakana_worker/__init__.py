"""What the `lakana` program runs in Python. Projects don't install this package."""
