"""Write Lakana assets in Python, and reach an instance with `Client`."""

from typing import TYPE_CHECKING

from lakana import errors
from lakana._asset import asset
from lakana._attempt import output_dir, watermark, window
from lakana._secrets import secret
from lakana._variables import var

__all__ = [
    "Client",
    "Result",
    "asset",
    "errors",
    "output_dir",
    "secret",
    "var",
    "watermark",
    "window",
]
__version__ = "0.1.1+cpp"

if TYPE_CHECKING:
    from lakana._client import Client, Result
else:

    def __getattr__(name: str) -> object:
        # Every task imports this package, and few need HTTP.
        if name not in ("Client", "Result"):
            raise AttributeError(f"module 'lakana' has no attribute {name!r}")
        from lakana import _client

        return getattr(_client, name)
