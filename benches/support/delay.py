"""A TCP relay on loopback that delays every byte, as a distant server would.

It is a process of its own, so that it does not wait for the benchmark's interpreter lock.
"""

from __future__ import annotations

import asyncio
import contextlib
import multiprocessing
import socket
from collections.abc import Iterator

LOOPBACK = "127.0.0.1"
CHUNK_BYTES = 1 << 18
BACKLOG = 512


async def _carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    def deliver(chunk: bytes) -> None:
        if not sink.is_closing():
            sink.write(chunk)

    with contextlib.suppress(ConnectionError):
        while chunk := await source.read(CHUNK_BYTES):
            asyncio.get_running_loop().call_later(delay, deliver, chunk)
    await asyncio.sleep(2 * delay)
    sink.close()


def _relay(listener: socket.socket, port: int, delay: float) -> None:
    async def connect(asked: asyncio.StreamReader, answers: asyncio.StreamWriter) -> None:
        answered, requests = await asyncio.open_connection(LOOPBACK, port)
        # asyncio sets this by itself only on sockets that it made.
        answers.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await asyncio.gather(_carry(asked, requests, delay), _carry(answered, answers, delay))

    async def serve() -> None:
        await (await asyncio.start_server(connect, sock=listener, backlog=BACKLOG)).serve_forever()

    asyncio.run(serve())


@contextlib.contextmanager
def delayed(port: int, round_trip_seconds: float) -> Iterator[int]:
    """Yield a port that leads to `port`."""
    with socket.create_server((LOOPBACK, 0), backlog=BACKLOG) as listener:
        relay = multiprocessing.get_context("fork").Process(
            target=_relay, args=(listener, port, round_trip_seconds / 2), daemon=True
        )
        relay.start()
        try:
            yield listener.getsockname()[1]
        finally:
            relay.kill()
            relay.join()
