"""Imports DuckDB once, and then runs each `python -c CODE` that a relay brings in a fork of itself."""

import marshal
import os
import select
import socket
import socketserver
import sys
import traceback


def receive(connection):
    """The relay's arguments, folder and environment, and its three standard streams."""
    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    with connection.makefile("rb") as rest:
        return marshal.loads(rest.read()), streams


class Forker(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    def finish_request(self, connection, _):
        (args, cwd, environment), streams = receive(connection)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(environment)
        sys.path[:0] = environment["PYTHONPATH"].split(os.pathsep)
        exit_code = 0
        try:
            option, code = args
            assert option == "-c", args
            exec(code, {"__name__": "__main__"})
        except BaseException:
            traceback.print_exc()
            exit_code = 1
        sys.stdout.flush()
        connection.sendall(bytes([exit_code]))
        os._exit(exit_code)


if __name__ == "__main__":
    import json  # noqa: F401

    import duckdb  # noqa: F401

    with Forker(sys.argv[1], None) as forker:
        print("ready", flush=True)
        # The input closes when the test process ends.
        while sys.stdin not in select.select([forker, sys.stdin], [], [])[0]:
            forker.handle_request()
            forker.collect_children()
