"""TCP ports for servers that bind later, or again after a restart.

A port from `bind(0)` is ephemeral: once it is closed, the kernel can assign it to any other socket. These ports are
below the ephemeral range, and each process allocates from a block of its own.
"""

import socket
from contextlib import suppress
from functools import cache
from itertools import cycle, islice

_BLOCK_SIZE = 250
_PORTS = range(11_000, 16_000)


def find_free_ports(count):
    _, ports = _reserve_block()
    free_ports = list(islice(filter(_is_free, islice(ports, _BLOCK_SIZE)), count))
    if len(free_ports) < count:
        raise RuntimeError(f"count is {count}, but this process's block has {len(free_ports)} free ports")
    return free_ports


@cache
def _reserve_block():
    """Return a lock and the block's ports. The lock is a UDP socket on the first port, held until the process exits."""
    lock = socket.socket(type=socket.SOCK_DGRAM)
    for first_port in _PORTS[::_BLOCK_SIZE]:
        with suppress(OSError):
            lock.bind(("127.0.0.1", first_port))
            return lock, cycle(range(first_port, first_port + _BLOCK_SIZE))
    raise RuntimeError(f"Other processes have reserved every block of ports in {_PORTS}")


def _is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False
