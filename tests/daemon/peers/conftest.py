from tests.support.machines import machines
from tests.support.simulation import simulation

__all__ = ["machines", "simulation"]
