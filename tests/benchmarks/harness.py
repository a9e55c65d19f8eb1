"""How one case is timed."""

import resource
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

REPEATS = 3
Prepare = Callable[[int], Callable[[], object]]


@dataclass(frozen=True)
class Case:
    """`prepare(count)` does the set-up and returns what is timed; `reference` does the same plainly."""

    name: str
    size: str
    count: int
    unit: str
    prepare: Prepare
    reference: Prepare | None
    reference_count: int


def rate(prepare, count, repeats):
    """Units a CPU-second: the best of `repeats` runs."""
    run, seconds = prepare(count), []
    for _ in range(repeats):
        began = cpu_seconds()
        run()
        seconds.append(cpu_seconds() - began)
    return count / min(seconds)


def cpu_seconds():
    """Of this process and of the commands that it has run."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def peak_megabytes():
    # getrusage would start this process from its parent's peak. Linux's own figure starts from zero.
    own = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) / 1024


def measure_numbered(module, number):
    """One row of the table. The peak only ever rises, so the reference runs last."""
    case = import_module(module).cases()[number]
    usual, usual_peak = rate(case.prepare, case.count, REPEATS), peak_megabytes()
    tenfold, tenfold_peak = rate(case.prepare, 10 * case.count, 1), peak_megabytes()
    plain = rate(case.reference, case.reference_count, REPEATS) if case.reference else None
    return [
        case.name,
        case.size,
        f"{case.count:,} {case.unit}",
        figure(usual),
        figure(tenfold),
        figure(plain) if plain else "",
        f"{usual / plain:.1f}" if plain else "",
        f"{usual_peak:.0f} / {tenfold_peak:.0f}",
    ]


def figure(value):
    return f"{float(f'{value:.3g}'):,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
