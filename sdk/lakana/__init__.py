"""Write Lakana assets in Python."""

from lakana._asset import asset

__all__ = ["asset"]
__version__ = "0.1.0+cpp"
