"""hloom as a JAX platform. JAX finds this package by itself, and calls `initialize`."""

NAME = "hloom"


def initialize() -> None:
    """Register the platform, which is the default only if `JAX_PLATFORMS` says so."""
    # The commands import this package too, and must not wait for JAX.
    from . import _platform

    _platform.register()
