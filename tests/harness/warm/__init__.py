"""A `dbt` and a `python` for the binary to start, which have their imports behind them.

Each is a copy of `relay.py`, which hands its arguments, folder, environment and streams to a server.
dbt then runs in the test process, which is waiting for the binary. Python runs in a fork of `forker.py`.
"""

import atexit
import functools
import shutil
import socketserver
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from harness import dbt
from harness.warm.forker import receive

_HERE = Path(__file__).parent


@functools.cache
def programs():
    """The variables that make the binary start them."""
    folder = Path(tempfile.mkdtemp(prefix="warm-"))
    atexit.register(shutil.rmtree, folder)
    for name in ("dbt", "python"):
        (folder / name).write_text(f"#!{sys.executable} -IS\n{(_HERE / 'relay.py').read_text()}")
        (folder / name).chmod(0o755)

    server = socketserver.UnixStreamServer(str(folder / "dbt.socket"), _RunDbt)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    command = [sys.executable, "-I", _HERE / "forker.py", folder / "python.socket"]
    forker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
    atexit.register(forker.communicate)
    assert forker.stdout.readline(), "forker.py did not start; its error is on stderr"
    return {"BRONZEGUARD_DBT": folder / "dbt", "BRONZEGUARD_PYTHON": folder / "python"}


class _RunDbt(socketserver.BaseRequestHandler):
    def handle(self):
        (args, cwd, environment), streams = receive(self.request)
        with open(streams[0]), open(streams[1], "w") as stdout, open(streams[2], "w"):
            code, printed = dbt.as_a_program(args, cwd, environment)
            stdout.write(printed)
        self.request.sendall(bytes([code]))
