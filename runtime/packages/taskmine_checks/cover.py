"""Chooses few and short programs that together take every path."""

from __future__ import annotations

import heapq
from typing import Callable, Sequence

from .lab import Result

# Keeps a very short program from winning by its length alone.
BASE_LENGTH = 150


def extend(
    chosen: Sequence[Result], offered: Sequence[Result], parts: Callable[[Result], frozenset[str]], most: int
) -> list[Result]:
    """Up to `most` of `offered` that add to the parts of `chosen`, those that add most for their length first."""
    covered: set[str] = set().union(*map(parts, chosen))

    def rank(position: int) -> tuple[float, int]:
        result = offered[position]
        length = BASE_LENGTH + len(result.program.text) + sum(map(len, result.answers))
        return -len(parts(result) - covered) / length, position

    # A rank only gets worse as more is covered, so only the best has to be ranked anew.
    queue = sorted(map(rank, range(len(offered))))
    added: list[Result] = []
    while queue and len(added) < most:
        gain, position = rank(heapq.heappop(queue)[1])
        if gain and queue and (gain, position) > queue[0]:
            heapq.heappush(queue, (gain, position))
        elif gain:
            added.append(offered[position])
            covered |= parts(offered[position])
    return added
