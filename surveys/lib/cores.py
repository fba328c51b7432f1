"""Which cores a web process's threads run on.

Only one thread runs Python at a time. Those that serve workers hand over at every query, and that
costs far more between two cores than on one. So they share a core, and leave the others free.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import psutil

_ALLOWED = os.sched_getaffinity(0) if psutil.LINUX else set()


def keep_to_one_core() -> None:
    """Keep this thread on its present core, with every thread and process that it starts."""
    if _ALLOWED:
        os.sched_setaffinity(0, {psutil.Process().cpu_num()})


def pool_on_every_core(size: int, name: str) -> ThreadPoolExecutor:
    """For work that may compute outside Python, as a network does, or start a process."""
    return ThreadPoolExecutor(size, thread_name_prefix=name, initializer=_use_every_core)


def _use_every_core() -> None:
    if _ALLOWED:
        os.sched_setaffinity(0, _ALLOWED)
