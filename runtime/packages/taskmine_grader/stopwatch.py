"""The time that counts against a limit. A pause of the whole machine or container does not."""

from __future__ import annotations

import threading
import time

BEAT_SECONDS = 0.25
# Well above any delay that a submission could cause by keeping the processors busy.
PAUSE_SECONDS = 10


class _Stopwatch:
    """Notices a pause by the gap that it leaves between two beats of a thread."""

    def __init__(self) -> None:
        self.paused = 0.0
        self.longest_gap = 0.0
        self._last_beat: float | None = None
        self._lock = threading.Lock()

    def beat(self) -> float:
        with self._lock:
            moment = time.monotonic()
            if self._last_beat is None:
                threading.Thread(target=self._keep_beating, daemon=True).start()
            else:
                gap = moment - self._last_beat
                self.longest_gap = max(self.longest_gap, gap)
                if gap > PAUSE_SECONDS:
                    self.paused += gap
            self._last_beat = moment
            return moment - self.paused

    def _keep_beating(self) -> None:
        while True:
            time.sleep(BEAT_SECONDS)
            self.beat()


_STOPWATCH = _Stopwatch()


def now() -> float:
    """Like `time.monotonic()`, less the pauses."""
    return _STOPWATCH.beat()


def paused() -> float:
    """The seconds of all pauses so far."""
    _STOPWATCH.beat()
    return _STOPWATCH.paused


def longest_gap() -> float:
    """The longest time for which this process has not got to run."""
    _STOPWATCH.beat()
    return _STOPWATCH.longest_gap
