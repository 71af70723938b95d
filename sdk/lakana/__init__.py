"""Write Lakana assets in Python."""

from lakana._asset import asset
from lakana._attempt import watermark
from lakana._secrets import secret

__all__ = ["asset", "secret", "watermark"]
__version__ = "0.1.0+cpp"
