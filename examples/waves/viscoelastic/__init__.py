"""A 3-D viscoelastic wave solver. `viscoelastic.ranks` splits it over MPI."""

from .model import RIM, Material, Model, Sources
from .simulation import Simulation

__all__ = ["RIM", "Material", "Model", "Simulation", "Sources"]
