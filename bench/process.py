"""A child process whose output is read line by line, under a time limit."""

import contextlib
import os
import queue
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path


class Process:
    def __init__(self, command: Sequence[str], log: Path, env: Mapping[str, str] | None = None) -> None:
        self._log = log
        self._lines: queue.Queue[tuple[float, list[str]] | None] = queue.Queue()
        self._stdout = bytearray()
        self._timed_out = False
        self._ended = False
        self.started_at = self.last_line_at = time.monotonic()
        with log.open("w") as stderr:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                bufsize=0,
                env={**os.environ, **(env or {})},
                start_new_session=True,  # So that a hung program goes with the nanscope that started it.
            )
        self.pid = self._child.pid
        threading.Thread(target=self._read, daemon=True).start()

    def lines(self, timeout: float) -> Iterator[list[str]]:
        """The words of each line, until the process ends. It is killed after `timeout` seconds of waiting."""
        while not self._ended:
            start = time.monotonic()
            try:
                line = self._lines.get(timeout=max(0, timeout))
            except queue.Empty:
                self._timed_out = True
                self.kill()
                line = None
            timeout -= time.monotonic() - start
            if line is None:
                self._ended = True
            else:
                self.last_line_at, words = line
                yield words

    def resume(self) -> None:
        """Sends the line that a waiting workload needs to go on."""
        assert self._child.stdin
        with contextlib.suppress(BrokenPipeError):
            self._child.stdin.write(b"\n")

    def finish(self, timeout: float) -> str | None:
        """Waits for the end, and returns what went wrong, if anything."""
        for _ in self.lines(timeout):
            pass
        if not self._timed_out and self._child.returncode == 0:
            return None
        cause = "timed out" if self._timed_out else f"status {self._child.returncode}"
        return f"{cause}\n{self._log.read_text(errors='replace')[-1500:]}".strip()

    def output(self) -> str:
        """Its stdout so far, and then its stderr."""
        return (self._stdout + self._log.read_bytes()).decode(errors="replace")

    def kill(self) -> None:
        if self._child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)

    def _read(self) -> None:
        assert self._child.stdout
        for line in self._child.stdout:
            self._stdout += line
            if words := line.decode(errors="replace").split():
                self._lines.put((time.monotonic(), words))
        self._child.wait()
        self._lines.put(None)
