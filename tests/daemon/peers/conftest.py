from tests.support.machines import machines

__all__ = ["machines"]
