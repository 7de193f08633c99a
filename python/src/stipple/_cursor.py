"""Fetches a cursor's next reply while the caller works on the last."""

import contextlib
import contextvars
import queue
import threading
from collections.abc import Generator
from typing import Any

from pymongo.command_cursor import CommandCursor

#: More than a full reply holds of the usual batches.
_AHEAD_BATCHES_MAX = 32


def prefetched(cursor: CommandCursor[dict[str, Any]]) -> Generator[dict[str, Any], None, None]:
    """The cursor's documents. Closing or dropping the generator closes the cursor."""
    if not cursor.cursor_id:
        # The first reply held them all, and a thread would cost more than the query did.
        with cursor:
            yield from cursor
        return
    ready: queue.Queue[dict[str, Any] | BaseException | None] = queue.Queue(_AHEAD_BATCHES_MAX)
    is_abandoned = threading.Event()

    def fetch() -> None:
        try:
            with cursor:
                for batch in cursor:
                    ready.put(batch)
                    if is_abandoned.is_set():
                        break
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    # The context carries the deadline of `pymongo.timeout`.
    threading.Thread(target=contextvars.copy_context().run, args=[fetch], name="stipple-cursor", daemon=True).start()
    try:
        while (item := ready.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        is_abandoned.set()
        # The thread may be waiting for room, and adds at most two more items.
        with contextlib.suppress(queue.Empty):
            while True:
                ready.get_nowait()
