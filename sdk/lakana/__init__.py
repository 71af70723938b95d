"""Write Lakana assets in Python."""

from lakana._asset import asset
from lakana._attempt import watermark

__all__ = ["asset", "watermark"]
__version__ = "0.1.0+cpp"
