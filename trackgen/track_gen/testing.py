"""A test of the component contract, for your own test suite."""

from track_gen._src.runtime.testing.check import ContractError, check_component

__all__ = ["ContractError", "check_component"]
