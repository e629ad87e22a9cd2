"""Simulated data from the two papers, with its true labels."""

from relstore.simulate.files import write
from relstore.simulate.models import Simulation, documents, parties, ring

__all__ = ["Simulation", "documents", "parties", "ring", "write"]
