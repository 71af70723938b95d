"""Lakana against its peers, on the same work. docs/performance.md has the method."""
