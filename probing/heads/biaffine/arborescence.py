"""The best dependency tree with exactly one root, by Chu-Liu-Edmonds."""

import functools

import numpy as np


def best_tree(scores: np.ndarray) -> np.ndarray:
    """`scores[i, h]` is for word i + 1 having head h, where 0 is the root: [n, n + 1] to [n] heads."""
    size = len(scores)
    graph = np.full((size + 1, size + 1), -np.inf)
    graph[1:] = np.minimum(np.fmax(scores, -1e6), 1e6)  # fmax replaces NaN too
    np.fill_diagonal(graph, -np.inf)
    heads = _arborescence(graph)
    if heads.count(0) > 1:
        # Every tree pays this for each root. It exceeds what any second root could gain, so the best has one.
        graph[1:, 0] -= 1 + size * np.ptp(graph[np.isfinite(graph)])
        heads = _arborescence(graph)
    return np.array(heads)


def _arborescence(graph: np.ndarray) -> list[int]:
    """Follows the best heads up from each word, makes each cycle a new node, then opens them in reverse.

    A node's row has what it loses by each original word as its head, so columns are never merged.
    """
    size = len(graph)
    heads = graph.argmax(1).tolist()
    rows = [graph[0], *(graph[1:] - graph[1:].max(1, keepdims=True))]
    words, node_of = [[word] for word in range(size)], list(range(size))
    rooted, cycles = {0}, []
    for word in range(1, size):
        path: list[int] = []
        node = node_of[word]
        while node not in rooted:
            if node in path:
                path, cycle = path[: path.index(node)], path[path.index(node) :]
                node, inside = len(rows), [each for member in cycle for each in words[member]]
                row = functools.reduce(np.maximum, [rows[member] for member in cycle])
                row[inside] = -np.inf
                heads.append(int(row.argmax()))
                rows.append(row - row[heads[node]])
                words.append(inside)
                cycles.append((node, cycle))
                for each in inside:
                    node_of[each] = node
            path.append(node)
            node = node_of[heads[node]]
        rooted.update(path)
    for node, cycle in reversed(cycles):
        _, entered = max((rows[member][heads[node]], member) for member in cycle)
        heads[entered] = heads[node]
    return heads[1:size]
