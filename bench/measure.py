"""Times contenders in turn, so that a machine that drifts slows them all alike."""

import random
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

Unit = Literal["seconds", "bytes", "trips", "count", "share"]
FEWEST_FOR_P99 = 100


@dataclass(frozen=True)
class Figure:
    """Less is better."""

    name: str
    value: float
    p99: float | None = None
    runs: int = 1


def summarize(name: str, samples: list[float]) -> Figure:
    enough = len(samples) >= FEWEST_FOR_P99
    p99 = statistics.quantiles(samples, n=100, method="inclusive")[-1] if enough else None
    return Figure(name, statistics.median(samples), p99, len(samples))


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: Figure
    peer: Figure | None = None
    least_ratio: float | None = None  # The target, as the peer's figure over ours,
    most: float | None = None  # as a limit on ours,
    most_times: float | None = None  # or as a limit on ours over the peer's.
    unit: Unit = "seconds"
    least: float | None = None  # The target of a share, of which more is better.

    @property
    def ratio(self) -> float | None:
        return self.peer.value / self.ours.value if self.peer else None

    @property
    def met(self) -> bool | None:
        if self.least_ratio and self.ratio:
            return self.ratio >= self.least_ratio
        if self.most_times and self.ratio:
            return 1 / self.ratio <= self.most_times
        if self.least is not None:
            return self.ours.value >= self.least
        return self.ours.value <= self.most if self.most is not None else None


def against_fastest(
    work: str, ours: Figure, peers: list[Figure], least_ratio: float
) -> list[Comparison]:
    """A comparison with each peer. The target is held against the fastest."""
    fastest, *others = sorted(peers, key=lambda peer: peer.value)
    return [
        Comparison(work, ours, fastest, least_ratio),
        *(Comparison(work, ours, peer) for peer in others),
    ]


@dataclass(frozen=True)
class Contender:
    """`run` takes the number of the round. Only it is timed: not `before`, and not `check`."""

    run: Callable[[int], Any]
    check: Callable[[int, Any], bool]
    before: Callable[[], object] = lambda: None
    every: int = 1  # A slow contender runs only once in so many rounds.


def interleave(
    contenders: Mapping[str, Contender],
    rounds: int,
    warm_up: int,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, Figure]:
    """Runs the contenders in a new order each round. The first `warm_up` rounds do not count."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for number in range(warm_up + rounds):
        for name in random.sample(list(contenders), len(contenders)):
            contender = contenders[name]
            if number % contender.every != 0:
                continue
            contender.before()
            start = clock()
            answer = contender.run(number)
            seconds = clock() - start
            if not contender.check(number, answer):
                raise AssertionError(f"{name} gave a wrong answer in round {number}")
            del answer  # Or the next contender would be charged for freeing it.
            if number >= warm_up:
                samples[name].append(seconds)
    return {name: summarize(name, samples[name]) for name in contenders}
