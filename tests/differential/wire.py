"""One plain connection to a server, which adds nothing to a command but its database."""

import socket
import struct

import notation

OP_MSG = 2013
HEADER = struct.Struct("<iiiiIB")
REPLY_SECONDS_MAX = 60


class Connection:
    def __init__(self, address):
        host, port = address.rsplit(":", 1)
        self.socket = socket.create_connection((host, int(port)), REPLY_SECONDS_MAX)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.replies = self.socket.makefile("rb")

    def send(self, message):
        self.socket.sendall(message)

    def receive(self):
        length = self.replies.read(4)
        if not length:
            raise ConnectionError("the server closed the connection")
        return self.replies.read(int.from_bytes(length, "little") - 4)[HEADER.size - 4 :]

    def run(self, database, command):
        self.send(message(database, command))
        return notation.decode(self.receive())

    def must(self, database, command):
        reply = self.run(database, command)
        if not reply["ok"] or "writeErrors" in reply:
            raise Refused(f"{notation.show(command)}\n  was refused: {notation.show(reply)}")
        return reply


class Refused(Exception):
    pass


def message(database, command):
    body = notation.encode(notation.Pairs([*command.items(), ("$db", database)]))
    return HEADER.pack(HEADER.size + len(body), 1, 0, OP_MSG, 0, 0) + body
