"""A first Z that already reflects the graph."""

import numpy as np
from scipy import sparse

from linkprob.compiled import Array
from linkprob.graph import Graph


def one_hot(labels: Array, columns: int) -> Array:
    """A column for each of the largest classes, largest first."""
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    return (rank[codes][:, None] == np.arange(columns)).astype(np.int8)


def starting_features(graph: Graph, columns: int, rng: np.random.Generator) -> Array:
    """One feature a node: clusters of the leading singular vectors of the links, different in each chain."""
    from scipy.cluster.vq import vq

    (relation, source, target), nodes = graph.links.T, graph.num_nodes
    sides = 2 * relation if graph.directed else relation
    rows = np.concatenate([source, target])
    cells = np.concatenate([sides * nodes + target, (sides + graph.directed) * nodes + source])
    shape = (nodes, (1 + graph.directed) * len(graph.relations) * nodes)
    profiles = sparse.csr_array((np.ones(len(rows)), (rows, cells)), shape=shape)
    degree = np.bincount(rows, minlength=nodes)
    profiles = sparse.diags_array((degree + degree.mean() + 1) ** -0.5) @ profiles
    clusters = int(np.clip(round(CLUSTER_SHARE * columns), 1, nodes))
    embedding = rng.standard_normal((nodes, clusters))
    for _ in range(10):
        embedding = profiles @ (profiles.T @ np.linalg.qr(embedding)[0])
    embedding /= np.linalg.norm(embedding, axis=1, keepdims=True) + 1e-12
    labels = vq(embedding, embedding[rng.choice(nodes, clusters, replace=False)])[0]
    for _ in range(10):
        members = sparse.csr_array((np.ones(nodes), (labels, np.arange(nodes))), shape=(clusters, nodes))
        labels = vq(embedding, members @ embedding / np.maximum(members.sum(axis=1), 1)[:, None])[0]
    return one_hot(labels, columns)


CLUSTER_SHARE = 0.6
