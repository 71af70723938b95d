"""Write Lakana assets in Python."""

from lakana._asset import asset
from lakana._attempt import output_dir, watermark
from lakana._secrets import secret
from lakana._variables import var

__all__ = ["asset", "output_dir", "secret", "var", "watermark"]
__version__ = "0.1.0+cpp"
