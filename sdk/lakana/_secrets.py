"""The secrets that a running asset declared."""

# Set by the task's runner, in its own process.
values: dict[str, str] | None = None


def secret(name: str) -> str:
    """The value of a secret that this asset names in `@asset(secrets=[...])`.

    It raises `TypeError` outside a run, so replace this function in tests.
    """
    if values is not None and name in values:
        return values[name]
    # A TypeError, since another attempt would fail alike.
    raise TypeError(
        f"the secret `{name}` isn't available: only a running asset with "
        f'`@asset(secrets=["{name}"])` has it, and not the processes that it spawns'
    )
