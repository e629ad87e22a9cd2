"""Kovács's equations 2 and 3 on thin factors: O = A Aᵀ and S = B Bᵀ are never formed."""
