"""Independent jobs on several cores."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from joblib import Parallel, cpu_count, delayed, parallel_config


def side_by_side[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int | None = None, apart: bool = False
) -> Iterator[Result]:
    """`work(item)` for each item, in the order in which they finish, on `jobs` cores (default: all).

    Each process keeps to one thread, so that together they do not ask for more cores than there are.
    With one core or one item the work is done in this process, unless it is to be kept `apart`.
    """
    processes = max(2 if apart else 1, min(jobs or cpu_count(), len(items)))
    with parallel_config("loky", inner_max_num_threads=1, initializer=_follow, initargs=(os.getpid(),)):
        run = Parallel(processes, return_as="generator_unordered", batch_size=1)
        yield from run(delayed(_work_in)(Path.cwd(), work, item) for item in items)


def _work_in[Item, Result](folder: Path, work: Callable[[Item], Result], item: Item) -> Result:
    os.chdir(folder)  # a worker that is reused may have started in another
    return work(item)


def _follow(parent: int) -> None:
    """End this worker when its parent is killed: it would otherwise go on for an hour, holding its locks."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
