"""Stands in for Docker's DNS: it answers every question with the API replicas' addresses."""

import socket
import struct
import threading
from contextlib import contextmanager
from socketserver import UDPServer

_HEADER = 12


@contextmanager
def name_server(addresses):
    """Yields its port."""

    def answer(request, client, _server):
        packet, listener = request
        question = packet[_HEADER : packet.index(0, _HEADER) + 5]  # the name, its type and class
        header = packet[:2] + struct.pack("!5H", 0x8180, 1, len(addresses), 0, 0)
        record = struct.pack("!3HIH", 0xC000 | _HEADER, 1, 1, 60, 4)  # that name's A record
        records = b"".join(record + socket.inet_aton(address) for address in addresses)
        listener.sendto(header + question + records, client)

    with UDPServer(("127.0.0.1", 0), answer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
