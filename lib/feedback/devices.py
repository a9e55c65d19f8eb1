"""Which torch device to use, and how to keep it busy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from lib.errors import BadInput


def check_device(name: str) -> str:
    """Return `name` if torch can compute there, as on cpu, cuda or cuda:1."""
    try:
        device = torch.device(name)
    except RuntimeError:
        raise BadInput(f"unknown device {name!r}: try cpu or cuda") from None
    if device.type == "cpu":
        return "cpu"
    # torch also lists a card that is too old for its build, so only a result shows that a device works.
    try:
        (torch.ones(1, device=device) + 1).item()
    except Exception as error:  # each backend has its own kind
        cause = str(error).strip().partition("\n")[0].partition(". ")[0]
        raise BadInput(f"device {name} is not available to this installation of torch: {cause}") from error
    return name


def replays(work: Callable[[], torch.Tensor], device: torch.device) -> Iterator[torch.Tensor]:
    """Does the `work` again for each item: first as written, which sets up its state, then as a CUDA graph.

    Launching small kernels one by one takes far longer than running them.
    """
    yield work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.device(device), torch.cuda.graph(graph, stream=torch.cuda.Stream(device)):
        result = work()
    while True:
        graph.replay()
        yield result


def limit_threads(jobs: int | None) -> None:
    """Let torch's matrix products use at most `jobs` cores."""
    if jobs is not None:
        torch.set_num_threads(min(jobs, torch.get_num_threads()))


@contextmanager
def one_thread() -> Iterator[None]:
    """The number of threads can change how a product is rounded, and with it the whole course of training."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
