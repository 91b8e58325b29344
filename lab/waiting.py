"""Waiting for a condition."""

import time
from typing import Callable, Optional, TypeVar

T = TypeVar("T")


def wait_for(condition: Callable[[], Optional[T]], what: str, timeout: float = 90, every: float = 0.02) -> T:
    """Returns the first true value of `condition`. The timeout only keeps a failure from hanging."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value:
            return value
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(every)
