"""A bounded queue of requests, worked off in batches of whatever has gathered meanwhile."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from reid.fog.intake import Job
from reid.fog.messages import MOST_CROPS, MOST_PIXELS, RefusedError

WORKERS = 2
"""While one has the model, the other decodes, searches and stores."""
WORTH_A_WORKER = 48
"""Crops. Fewer wait for the busy worker, since a model is much slower on small batches."""

Work = Callable[[Sequence[Job]], Sequence[bytes | Exception]]


class Batcher:
    """An idle edge waits for nothing, so a lone drone is answered at once and a crowd fills the batches."""

    def __init__(self, work: Work, most_queued: int) -> None:
        self.queued = 0
        """Crops, counting those in work."""
        self._in_work = 0
        self._work, self._most_queued, self._is_closed = work, most_queued, False
        self._waiting: deque[tuple[Job, Future[bytes]]] = deque()
        self._changed = threading.Condition()
        self._workers = [threading.Thread(target=self._run, daemon=True) for _ in range(WORKERS)]
        for worker in self._workers:
            worker.start()

    def require_room(self, crops: int) -> None:
        """An idle edge takes any request, however short its queue."""
        if self.queued and self.queued + crops > self._most_queued:
            raise RefusedError(429, f"The edge has {self.queued:,} crops in hand. Send this again in a moment.")

    def submit(self, job: Job) -> Future[bytes]:
        answer: Future[bytes] = Future()
        answer.set_running_or_notify_cancel()
        with self._changed:
            self.require_room(job.crops)
            self.queued += job.crops
            self._waiting.append((job, answer))
            if self._has_a_batch():
                self._changed.notify()
        return answer

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()

    def _run(self) -> None:
        while batch := self._take():
            jobs = [job for job, _ in batch]
            try:
                outcomes = self._work(jobs)
            except Exception as error:
                outcomes = [error] * len(jobs)
            with self._changed:
                self.queued -= (done := sum(job.crops for job in jobs))
                self._in_work -= done
            for (_, answer), outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, Exception):
                    answer.set_exception(outcome)
                else:
                    answer.set_result(outcome)

    def _take(self) -> list[tuple[Job, Future[bytes]]]:
        """A batch is no larger than one request may be."""
        batch, crops, pixels = [], 0, 0
        with self._changed:
            self._changed.wait_for(lambda: self._has_a_batch() or self._is_closed)
            while self._waiting:
                job, _ = self._waiting[0]
                crops, pixels = crops + job.crops, pixels + job.pixels
                if crops > MOST_CROPS or pixels > MOST_PIXELS:
                    break
                batch.append(self._waiting.popleft())
                self._in_work += job.crops
            if self._has_a_batch():
                self._changed.notify()
        return batch

    def _has_a_batch(self) -> bool:
        return self.queued - self._in_work >= (WORTH_A_WORKER if self._in_work else 1)
