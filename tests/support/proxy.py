"""A loopback TCP proxy that can stall or cut its connections, or answer in the server's place."""

import socket
import threading
import time
from contextlib import contextmanager, suppress


class Proxy:
    def __init__(self, target_port):
        self._target, self._listener = target_port, socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets, self._is_flowing = [], threading.Event()
        self._is_flowing.set()
        # Given each piece from a client: bytes to answer with, "hold" to swallow it, or None.
        self.on_request = lambda piece: None
        # Given each piece from the server, what to pass on. Less than all cuts the connection.
        self.on_answer = lambda piece: piece
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._is_flowing.set()
        self._sockets.append(self._listener)
        self.cut()

    def cut(self):
        while self._sockets:
            _close(self._sockets.pop())

    @contextmanager
    def stalled(self):
        self._is_flowing.clear()
        try:
            yield
        finally:
            self._is_flowing.set()

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                server = socket.create_connection(("127.0.0.1", self._target))
                for each in (client, server):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets += [client, server]
                for pump in (self._requests, self._answers):
                    threading.Thread(target=pump, args=[client, server], daemon=True).start()

    def _requests(self, client, server):
        with suppress(OSError):
            while (piece := client.recv(1 << 16)) and self._is_flowing.wait():
                if (action := self.on_request(piece)) == "hold":
                    # The server hears nothing more, not even that its client has gone.
                    while server.fileno() >= 0:
                        time.sleep(0.1)
                elif action:
                    client.sendall(action)
                    time.sleep(0.05)
                    break
                server.sendall(piece)
        _close(client, server)

    def _answers(self, client, server):
        with suppress(OSError):
            while (piece := server.recv(1 << 16)) and self._is_flowing.wait():
                client.sendall(passed := self.on_answer(piece))
                if passed != piece:
                    break
        _close(client, server)


def _close(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()


def http_answer(status, body, media_type="application/xml"):
    head = f"HTTP/1.1 {status}\r\nContent-Type: {media_type}\r\nContent-Length: {len(body)}\r\n"
    return f"{head}Connection: close\r\n\r\n{body}".encode()


SLOW_DOWN = http_answer("503 Slow Down", "<Error><Code>SlowDown</Code></Error>")
