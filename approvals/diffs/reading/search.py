"""Find runs of lines in a file, all in one pass (Aho-Corasick), however repetitive the file is."""

from collections import deque


class Search:
    def __init__(self, runs: list[list[bytes]]) -> None:
        self._next: list[dict[bytes, int]] = [{}]
        self._runs = [(self._add(run), len(run)) for run in runs]
        self._fallback = [0] * len(self._next)
        self._by_depth: list[int] = []
        waiting = deque(self._next[0].values())
        while waiting:
            state = waiting.popleft()
            self._by_depth.append(state)
            for line, child in self._next[state].items():
                self._fallback[child] = self._step(self._fallback[state], line)
                waiting.append(child)

    def last_two(self, lines: list[bytes]) -> list[list[int]]:
        """For each run, where its last two matches start: enough to tell whether a match is the only one."""
        ends: dict[int, list[int]] = {}
        state = 0
        for end, line in enumerate(lines, 1):
            if state := self._step(state, line):
                ends[state] = [ends[state][-1], end] if state in ends else [end]
        for state in reversed(self._by_depth):
            if state in ends:
                shorter = self._fallback[state]
                ends[shorter] = sorted(ends.get(shorter, []) + ends[state])[-2:]
        return [
            [end - length for end in ends.get(state, [])] if length else [] for state, length in self._runs
        ]

    def first(self, lines: list[bytes], start: int) -> int | None:
        """Where the only run first matches, from `start` on."""
        ((goal, length),) = self._runs
        state = 0
        for index in range(start, len(lines)):
            state = self._step(state, lines[index])
            if state == goal:
                return index + 1 - length
        return None

    def _add(self, run: list[bytes]) -> int:
        state = 0
        for line in run:
            state = self._next[state].setdefault(line, len(self._next))
            if state == len(self._next):
                self._next.append({})
        return state

    def _step(self, state: int, line: bytes) -> int:
        while state and line not in self._next[state]:
            state = self._fallback[state]
        return self._next[state].get(line, 0)
