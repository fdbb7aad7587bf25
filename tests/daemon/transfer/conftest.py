from tests.support.stores import stores

__all__ = ["stores"]
