"""Simulated data from the two papers, with its true labels."""

from relstore.simulate.models import Simulation, documents, parties, ring
from relstore.simulate.writing import write

__all__ = ["Simulation", "documents", "parties", "ring", "write"]
