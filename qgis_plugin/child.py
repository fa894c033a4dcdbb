"""A child process whose output can be awaited without making Cancel wait."""

from __future__ import annotations

import os
import signal
import subprocess  # nosec B404  # the library runs in a process of its own
import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, cast

from qgis.core import QgsFeedback

from .environment import child_variables


class Cancelled(Exception):
    """The user pressed Cancel, and the child has been ended."""


class Child:
    def __init__(self, command: list[str], variables: dict[str, str] | None = None) -> None:
        self.process = subprocess.Popen(  # nosec B603  # a list of our own, and no shell
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=variables or child_variables(),
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._input, self._output = (
            cast(IO[str], p) for p in (self.process.stdin, self.process.stdout)
        )
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        with self._output as output:
            for line in output:
                self._lines.put(line.rstrip())
        self.process.wait()
        self._lines.put(None)

    def send(self, line: str) -> None:
        with suppress(OSError):  # if it has died, its last lines say why
            print(line, file=self._input, flush=True)

    def lines(self, feedback: QgsFeedback) -> Iterator[str]:
        """Yield lines until the child ends."""
        while not feedback.isCanceled():
            with suppress(Empty):
                line = self._lines.get(timeout=0.1)
                if line is None:
                    return
                yield line
        self.stop()
        raise Cancelled

    def stop(self) -> None:
        """End the child. On Windows, its workers then end by themselves, as their input does."""
        with suppress(OSError):
            if self.process.poll() is None:
                if os.name == "posix":
                    os.killpg(self.process.pid, signal.SIGKILL)
                else:
                    self.process.kill()
        self.process.wait()
        with suppress(OSError):
            self._input.close()
