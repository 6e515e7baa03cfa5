"""A conversation with the binary: a request goes in, and its questions are answered until it ends."""

import contextlib
import functools
import importlib.metadata
import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from dbt_bronzeguard.engines import failure_of

# Raised together with its twins in macros/bridge.sql and src/warehouse/line.rs.
PROTOCOL = 1
# How long the binary may be silent. The time that its SQL takes does not count.
DEFAULT_TIMEOUT_SECONDS = 600.0

_ENCODER = json.JSONEncoder(default=str)

Services = Mapping[str, Callable[[Any], Any]]


class BridgeError(Exception):
    """A refusal or a failure, in words for the user."""


# While `reusing_processes` lasts: those that wait for another request.
_idle: "list[Binary] | None" = None
_idle_lock = threading.Lock()


@contextlib.contextmanager
def reusing_processes() -> Iterator[None]:
    """Starting a process is much of a small model's hook, so within one run each serves many in turn."""
    global _idle
    with _idle_lock:
        outer, own = _idle, list[Binary]()
        _idle = own
    try:
        yield
    finally:
        with _idle_lock:
            _idle = outer
        for binary in own:
            binary.stop()


def converse(request: Mapping[str, Any], services: Services) -> str:
    """Returns the binary's result. Each of its questions is a `{service: argument}` object."""
    with _idle_lock:
        waiting = _idle.pop() if _idle else None
    binary, is_reusable = waiting or Binary(), False
    try:
        result = binary.serve({**request, "protocol": PROTOCOL}, services)
        is_reusable = True
        return result
    except (EOFError, BrokenPipeError):
        # One that was killed while it waited, as by Ctrl-C, has done nothing for this request.
        if waiting and not binary.has_spoken:
            return converse(request, services)
        raise BridgeError(binary.last_words()) from None
    finally:
        with _idle_lock:
            pool = _idle if is_reusable else None
            if pool is not None:
                pool.append(binary)
        if pool is None:
            binary.stop()


class Binary:
    """A process of `bronzeguard bridge`. It remembers nothing from one request to the next."""

    def __init__(self) -> None:
        self.program = os.environ.get("BRONZEGUARD_BIN") or installed_binary()
        seconds = timeout_seconds()
        self.stderr = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self.child = subprocess.Popen(
                [self.program, "bridge"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.stderr
            )
        except OSError as error:
            self.stderr.close()
            advice = "Install bronzeguard again in dbt's environment, from its wheel or a checkout"
            raise BridgeError(f"could not start {self.program}: {error}. {advice}") from None
        self.has_spoken = False
        self.watchdog = Watchdog(self.child, seconds)
        self.watchdog.start()

    def serve(self, request: Mapping[str, Any], services: Services) -> str:
        self.has_spoken = False
        self.send(request)
        while True:
            ((kind, argument),) = self.receive().items()
            self.has_spoken = True
            if kind == "result":
                return str(argument)
            if kind == "failure":
                raise BridgeError(argument)
            if kind == "keep_in_mind":
                # The binary waits for no answer.
                services["remember"](argument)
                continue
            try:
                answer = {"ok": services[kind](argument)}
            except Exception as error:
                answer = failure_of(error) if kind == "sql" else {"error": str(error)}
            self.send(answer)

    def send(self, message: Mapping[str, Any]) -> None:
        assert self.child.stdin
        self.child.stdin.write(_ENCODER.encode(message).encode() + b"\n")
        self.child.stdin.flush()

    def receive(self) -> dict[str, Any]:
        assert self.child.stdout
        self.watchdog.silent_since = time.monotonic()
        line = self.child.stdout.readline()
        self.watchdog.silent_since = None
        if self.watchdog.has_fired:
            raise BridgeError(
                f"bronzeguard said nothing for {self.watchdog.seconds:g} seconds, so it and the model were "
                "stopped. Run again, or raise BRONZEGUARD_TIMEOUT"
            )
        if not line:
            raise EOFError
        with contextlib.suppress(ValueError):
            message = json.loads(line)
            if isinstance(message, dict) and len(message) == 1:
                return message
        raise BridgeError(
            f"could not understand the bronzeguard binary, which said {line[:200]!r}. Reinstall it"
        )

    def last_words(self) -> str:
        self.child.kill()
        status = self.child.wait()
        self.stderr.seek(0)
        said = self.stderr.read().decode(errors="replace").strip()[-2000:]
        return (
            f"{self.program} stopped without an answer (exit status {status}), "
            f"so the model was stopped. {said}"
        )

    def stop(self) -> None:
        self.watchdog.dismissed.set()
        self.child.kill()
        with contextlib.suppress(BrokenPipeError), self.stderr, self.child:
            pass


class Watchdog(threading.Thread):
    """Kills a binary that stays silent. One serves a process throughout, since threads are slow to start."""

    def __init__(self, child: "subprocess.Popen[bytes]", seconds: float) -> None:
        super().__init__(daemon=True)
        self.child, self.seconds = child, seconds
        self.silent_since: float | None = None
        self.has_fired = False
        self.dismissed = threading.Event()

    def run(self) -> None:
        silence = 0.0
        while not self.dismissed.wait(self.seconds - silence):
            since = self.silent_since
            silence = 0.0 if since is None else time.monotonic() - since
            if silence >= self.seconds:
                self.has_fired = True
                self.child.kill()
                return


def timeout_seconds() -> float:
    text = os.environ.get("BRONZEGUARD_TIMEOUT")
    with contextlib.suppress(ValueError):
        seconds = float(text) if text else DEFAULT_TIMEOUT_SECONDS
        if seconds > 0:
            return min(seconds, threading.TIMEOUT_MAX)
    raise BridgeError(f"BRONZEGUARD_TIMEOUT is {text}. Set it to a number of seconds above zero")


@functools.cache
def installed_binary() -> str:
    """The binary from the plugin's own wheel. PATH may hold another version, or none."""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("bronzeguard") or []:
            if file.name in ("bronzeguard", "bronzeguard.exe"):
                return str(file.locate())
    return "bronzeguard"
