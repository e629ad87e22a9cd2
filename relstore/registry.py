"""The measures and clustering methods, by name. Each is a module that is imported when it is first used."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from relstore.clusters.task import Method
    from relstore.measures.base import Measure

MEASURES = {
    "generalized": "relstore.measures.generalized:Generalized",
    "pearson": "relstore.measures.direct:Pearson",
    "cosine": "relstore.measures.direct:Cosine",
    "jaccard": "relstore.measures.direct:Jaccard",
    "lsa": "relstore.measures.lsa:Lsa",
}

METHODS = {
    "kmeans": "relstore.clusters.kmeans:KMeans",
    "kmedoids": "relstore.clusters.kmedoids:KMedoids",
    "average": "relstore.clusters.linkage:Average",
    "ward": "relstore.clusters.linkage:Ward",
    "concor": "relstore.clusters.concor:Concor",
    "blockmodel": "relstore.clusters.blockmodel:Blockmodel",
}

HYBRIDS = ("combined", "context", "smooth")


def measure(name: str) -> Measure:
    return resolve_name(MEASURES[name])()


def method(name: str) -> Method:
    return resolve_name(METHODS[name])()
