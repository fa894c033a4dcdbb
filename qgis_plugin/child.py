"""A child process whose output can be awaited without making Cancel wait."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue

from qgis.core import QgsFeedback

from .environment import child_variables


class Cancelled(Exception):
    """The user pressed Cancel, and the child has been ended."""


class Child:
    def __init__(self, command: list[str], variables: dict[str, str] | None = None) -> None:
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**child_variables(), **(variables or {})},
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as output:
            for line in output:
                self._lines.put(line.rstrip())
        self.process.wait()
        self._lines.put(None)

    def send(self, line: str) -> None:
        assert self.process.stdin
        with suppress(OSError):  # if it has died, its last lines say why
            print(line, file=self.process.stdin, flush=True)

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
        """End the child and its own children, such as the pip that venv starts."""
        with suppress(OSError):
            if self.process.poll() is None:
                if os.name == "posix":
                    os.killpg(self.process.pid, signal.SIGKILL)
                else:
                    self.process.kill()
        self.process.wait()
        with suppress(OSError):
            assert self.process.stdin
            self.process.stdin.close()
