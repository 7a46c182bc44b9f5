"""Progress and notes on standard error: a live bar on a terminal, plain lines in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from simstudy.core.progress import Progress

FIRST_LINE_AFTER, LONGEST_SILENCE = 5.0, 300.0
SECONDS_A_TICK = 0.5


def say(text: str) -> None:
    with suppress(OSError):  # a log that cannot be written is no reason to stop the work
        sys.stderr.write(f"{text}\n")
        sys.stderr.flush()


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{max(seconds, 1):.0f} s"


class Display(Progress):
    """The base of the two displays of progress, for a log and for a terminal."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.first_result: tuple[float, int] | None = None

    def note(self, text: str) -> None:
        say(text)

    def stage(self, text: str) -> None:
        self.first_result = None  # a wait says nothing of the rate
        self.step(text)

    def advance(self, done: int, total: int) -> None:
        """Show the count and the time left. The rate is timed from the first result."""
        if not done:
            return
        text, now = f"{done:,} of {total:,} replicates", time.monotonic()
        since, done_then = self.first_result = self.first_result or (now, done)
        if done_then < done < total:
            text += f", {duration((total - done) * (now - since) / (done - done_then))} left"
        self.step(text)


class Lines(Display):
    """A line for each stage, then more at intervals that double, so a night's log stays short."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.started, self.latest = time.monotonic(), "starting"
        self._next_line_in(FIRST_LINE_AFTER)

    def stage(self, text: str) -> None:
        super().stage(text)
        self._next_line_in(FIRST_LINE_AFTER)
        say(f"{self.name}: {text}")

    def step(self, text: str) -> None:
        self.latest = text

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Print the lines from a thread, so that they go on through a single long fit."""
        finished = threading.Event()
        heartbeat = threading.Thread(target=self._beat, args=(finished,), daemon=True)
        heartbeat.start()
        try:
            yield
        finally:
            finished.set()
            heartbeat.join()

    def tick(self) -> None:
        """Say the latest step and the time elapsed, if a line is due."""
        if (now := time.monotonic()) >= self.next_line:
            self._next_line_in(min(2 * self.interval, LONGEST_SILENCE))
            say(f"{self.name}: {self.latest} ({duration(now - self.started)} so far)")

    def _beat(self, finished: threading.Event) -> None:
        while not finished.wait(SECONDS_A_TICK):
            self.tick()

    def _next_line_in(self, seconds: float) -> None:
        self.interval, self.next_line = seconds, time.monotonic() + seconds


class Bar(Display):
    def __init__(self, name: str) -> None:
        from rich import progress
        from rich.console import Console

        super().__init__(name)
        self.bar = progress.Progress(
            progress.BarColumn(20),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self.task = self.bar.add_task(name, total=None)

    def step(self, text: str) -> None:
        self.bar.update(self.task, description=f"{self.name}: {text}")

    def advance(self, done: int, total: int) -> None:
        super().advance(done, total)
        if done:
            self.bar.update(self.task, completed=done, total=total)

    @contextmanager
    def shown(self) -> Iterator[None]:
        with self.bar:
            self.bar.console.show_cursor()  # or Ctrl-C, which exits at once, would leave it hidden
            yield


@contextmanager
def showing(name: str, quiet: bool) -> Iterator[Progress]:
    if quiet:
        yield Progress()
        return
    display = Bar(name) if sys.stderr.isatty() else Lines(name)
    with display.shown():
        yield display
