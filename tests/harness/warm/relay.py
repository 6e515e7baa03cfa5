"""Stands where a program would, and has the server at `<its own path>.socket` do the program's work."""

# `socket`, `json` and `os` would each take longer to import than all the rest takes to run.
import _socket
import marshal
import posix
import sys

server = _socket.socket(_socket.AF_UNIX)
server.connect(sys.argv[0] + ".socket")
streams = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2))
server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
environment = {name.decode(): value.decode() for name, value in posix.environ.items()}
server.sendall(marshal.dumps((sys.argv[1:], posix.getcwd(), environment)))
server.shutdown(_socket.SHUT_WR)
exit_code = server.recv(1) or b"\x01"
# The connection ends when the worker does, and with it the worker's lock on a DuckDB file.
server.recv(1)
posix._exit(exit_code[0])
