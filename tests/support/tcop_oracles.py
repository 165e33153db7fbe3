"""Slow, direct versions of the formulas, on networkx graphs. They share no code with the package."""

from collections import defaultdict
from itertools import combinations, pairwise, product
from statistics import harmonic_mean, mean

import networkx as nx
import numpy as np
import pandas as pd
from hypothesis import strategies as st


def random_papers(seed, nodes=14, papers=18, years=5):
    rng = np.random.default_rng(seed)
    rows = [
        (paper, f"n{author}", 2000 + paper % years)
        for paper in range(papers)
        for author in rng.choice(nodes, min(nodes, 2 + rng.poisson(0.4)), replace=False)
    ]
    return pd.DataFrame(rows, columns=["paper", "author", "time"])


histories = st.builds(random_papers, st.integers(0, 10**6), st.integers(4, 22), st.integers(5, 30))


def weighted_graph(papers, half_life=1.0, gamma=0.5):
    graph, now = nx.Graph(), papers["time"].max()
    for (_, time), authors in papers.groupby(["paper", "time"])["author"].agg(set).items():
        for a, b in combinations(sorted(authors), 2):
            edge = graph.get_edge_data(a, b, {"w": 0, "count": 0, "age": np.inf})
            weight = (len(authors) - 1) ** -gamma * 0.5 ** ((now - time) / half_life)
            graph.add_edge(
                a, b, w=edge["w"] + weight, count=edge["count"] + 1, age=min(edge["age"], now - time)
            )
    return graph


def counted_table(graph, clique, total):
    """Which nodes of the clique are ends of one edge drawn by weight."""
    table = np.zeros((2,) * len(clique))
    for a, b, weight in graph.edges(clique, data="w"):
        table[tuple(int(node in (a, b)) for node in clique)] += weight / total
    table[(0,) * len(clique)] = 1 - table.sum()
    return table


def enumerated_joint(network):
    nodes = list(network.nodes)
    joint = np.ones((2,) * len(nodes))
    for state in product((0, 1), repeat=len(nodes)):
        for factor in network.factors:
            joint[state] *= factor.values[tuple(state[nodes.index(node)] for node in factor.variables)]
    return nodes, joint / joint.sum()


def marginal(nodes, joint, onto):
    return np.einsum(joint, range(len(nodes)), [nodes.index(node) for node in onto])


def neighbourhood(graph, u, v, size, max_length):
    activity, chosen = dict(graph.degree(weight="w")), {u, v}
    paths = [path[1:-1] for path in nx.all_simple_paths(graph, u, v, max_length) if len(path) > 2]
    for path in sorted(paths, key=lambda inner: (len(inner), -sum(map(activity.get, inner)))):
        if len(chosen | set(path)) <= size:
            chosen |= set(path)
    return chosen


def time_score(graph, u, v):
    legs = [(graph[u][z], graph[v][z]) for z in nx.common_neighbors(graph, u, v)]
    return sum(
        harmonic_mean([a["count"], b["count"]])
        * 0.5 ** min(a["age"], b["age"])
        / (abs(a["age"] - b["age"]) + 1)
        for a, b in legs
    )


def link_score(graph, u, v, max_length=3):
    by_length = defaultdict(list)
    for path in nx.all_simple_paths(graph, u, v, max_length):
        edges = [graph[a][b] for a, b in pairwise(path)]
        idle = mean(float(min(edge["age"] for edge in graph[node].values())) for node in path)
        weight = (
            harmonic_mean([edge["count"] for edge in edges])
            * 0.5**idle
            / (min(edge["age"] for edge in edges) + 1)
        )
        by_length[len(edges)].append(weight)
    return sum(mean(weights) / (length - 1) for length, weights in by_length.items() if length > 1)


def flow(graph, u, v, alpha, depth, sideways=0):
    """Summed over the walks that move away from u at each step but the last, or at most once a level sideways."""
    level, strength = nx.shortest_path_length(graph, u), dict(graph.degree(weight="count"))

    def spread(node, amount, age, side=sideways):
        total = 0.0
        for other, edge in graph[node].items():
            passed = amount * edge["count"] / strength[node] * (1 - alpha) ** abs(edge["age"] - age)
            total += passed * (other == v)
            if level[node] < level[other] < depth:
                total += spread(other, passed, edge["age"])
            elif side and level[node] == level[other]:
                total += side * spread(other, passed, edge["age"], side=0)
        return total

    return spread(u, 1.0, 0)


def propflow_in_order(graph, u, order, depth=5):
    """The algorithm of Lichtenwalter et al. (2010), which takes each level's nodes in some order."""
    level = nx.single_source_shortest_path_length(graph, u, depth - 1)
    got = dict.fromkeys(graph, 0.0) | {u: 1.0}
    for node in sorted(level, key=lambda node: (level[node], order.index(node))):
        each = got[node] / graph.degree(node)
        for other in graph[node]:
            got[other] += each
    return got


def decayed_allocation(graph, u, v):
    strength = dict(graph.degree(weight="w"))
    shared = sum(graph[u][z]["w"] * graph[v][z]["w"] / strength[z] for z in nx.common_neighbors(graph, u, v))
    return shared + strength[u] * strength[v] / graph.size(weight="w")


def _over_three_steps(worth):
    def total(graph, u, v):
        return sum(worth(graph, *path) for path in nx.all_simple_paths(graph, u, v, 3))

    return total


def _decayed_allocation_across(graph, u, v):
    strength = dict(graph.degree(weight="w"))

    def worth(graph, u, a, b, v):
        return graph[u][a]["w"] * graph[a][b]["w"] * graph[b][v]["w"] / (strength[a] * strength[b])

    return _over_three_steps(worth)(graph, u, v) + strength[u] * strength[v] / graph.size(weight="w")


THREE_STEP_FORMS = {
    "common-neighbours": _over_three_steps(lambda graph, u, a, b, v: 1),
    "katz": _over_three_steps(lambda graph, u, a, b, v: 0.005**3),
    "adamic-adar": _over_three_steps(
        lambda graph, u, a, b, v: (np.log(graph.degree[a]) * np.log(graph.degree[b])) ** -0.5
    ),
    "resource-allocation": _over_three_steps(
        lambda graph, u, a, b, v: (graph.degree[a] * graph.degree[b]) ** -0.5
    ),
    "decayed-allocation": _decayed_allocation_across,
}
