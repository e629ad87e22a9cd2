"""The measures and clustering methods, by name. Each is a class that is imported when it is first used."""

MEASURES = {
    "auto": "relstore.similarity.measures.generalized:Generalized",
    "generalized": "relstore.similarity.measures.generalized:Generalized",
    "pearson": "relstore.similarity.measures.direct:Pearson",
    "cosine": "relstore.similarity.measures.direct:Cosine",
    "jaccard": "relstore.similarity.measures.direct:Jaccard",
    "lsa": "relstore.similarity.measures.lsa:Lsa",
    "ca": "relstore.similarity.measures.ca:CorrespondenceAnalysis",
}

METHODS = {
    "density": "relstore.clusters.density:Density",
    "kmeans": "relstore.clusters.kmeans:KMeans",
    "kmedoids": "relstore.clusters.kmedoids:KMedoids",
    "average": "relstore.clusters.linkage:Average",
    "ward": "relstore.clusters.linkage:Ward",
    "concor": "relstore.clusters.concor:Concor",
    "blockmodel": "relstore.clusters.blockmodel:Blockmodel",
    "leiden": "relstore.clusters.leiden:Leiden",
}
