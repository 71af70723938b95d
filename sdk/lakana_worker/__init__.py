"""What the `lakana` program runs in Python. No part of the package that projects install."""
