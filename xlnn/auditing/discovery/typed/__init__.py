"""A sheet of typed figures has no formulas to follow, so its network is found by value."""

from xlnn.auditing.discovery.typed.search import with_typed_networks

__all__ = ["with_typed_networks"]
