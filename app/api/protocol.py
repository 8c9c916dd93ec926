"""What only the server knows: requests that it refuses, and whether it is about to stop."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.api.errors import error_response

MAX_URL_BYTES = 2**16 - 1  # the parser's own limit, which it applies only after reading it all


class JsonErrorProtocol(HttpToolsProtocol):
    """uvicorn's protocol, with its refusals in the shape of every other error."""

    url = b""

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self.scope["state"]["is_draining"] = self.server_state.lame_duck

    def on_url(self, url: bytes) -> None:
        self.url += url
        if len(self.url) > MAX_URL_BYTES:
            raise ValueError  # the parser stops, and `send_400_response` follows

    def send_400_response(self, msg: str) -> None:
        if len(self.url) > MAX_URL_BYTES:
            response = error_response(414, f"the URL is over the limit of {MAX_URL_BYTES} bytes")
        else:
            response = error_response(400, "this is not a valid HTTP request")
        head = [b"HTTP/1.1 %d " % response.status_code, b"connection: close"]
        head += [b"%b: %b" % header for header in response.raw_headers]
        self.transport.write(b"\r\n".join([*head, b"", bytes(response.body)]))
        self.transport.close()
