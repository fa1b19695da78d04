"""The best dependency tree with exactly one root, by Chu-Liu-Edmonds."""

import numpy as np


def best_tree(scores: np.ndarray) -> np.ndarray:
    """`scores[i, h]` is for word i + 1 having head h, where 0 is the root: [n, n + 1] to [n] heads."""
    size = len(scores)
    graph = np.full((size + 1, size + 1), -np.inf)
    graph[1:] = np.nan_to_num(scores.astype(np.float64), nan=-1e6).clip(-1e6, 1e6)
    np.fill_diagonal(graph, -np.inf)
    greedy = graph.argmax(1)
    if np.count_nonzero(greedy[1:] == 0) == 1 and _cycle(greedy) is None:
        return greedy[1:]
    # Every tree pays this for each root. It exceeds what any second root could gain, so the best has one.
    graph[1:, 0] -= 1 + size * np.ptp(graph[np.isfinite(graph)])
    return _arborescence(graph)[1:]


def _cycle(heads: np.ndarray) -> np.ndarray | None:
    far = heads
    for _ in range(len(heads).bit_length()):  # after n steps up, a word is at the root or on a cycle
        far = far[far]
    if not far.any():
        return None
    members = [int(far.max())]
    while (above := int(heads[members[-1]])) != members[0]:
        members.append(above)
    return np.array(members)


def _arborescence(graph: np.ndarray) -> np.ndarray:
    """Contract each cycle into a new last node until none is left, then open them again in reverse."""
    contractions = []
    while (cycle := _cycle(heads := graph.argmax(1))) is not None:
        rest = np.setdiff1d(np.arange(len(graph)), cycle)
        entering = graph[np.ix_(cycle, rest)] - graph[cycle, heads[cycle]][:, None]
        leaving = graph[np.ix_(rest, cycle)]
        contractions.append((heads, rest, cycle[entering.argmax(0)], cycle[leaving.argmax(1)]))
        graph = np.block([[graph[np.ix_(rest, rest)], leaving.max(1)[:, None]], [entering.max(0), -np.inf]])
    for opened, rest, entered_at, left_from in reversed(contractions):
        opened[rest] = np.where(heads[:-1] == len(rest), left_from, np.append(rest, 0)[heads[:-1]])
        opened[entered_at[heads[-1]]] = rest[heads[-1]]
        heads = opened
    return heads
