"""Decode a mail's body. The `email` package would also rewrite line endings, which are content here."""

import binascii
import re

from approvals.diffs.reading.errors import malformed

_MAX_DEPTH = 3
_ENCODING = re.compile(rb"^content-transfer-encoding:\s*+([\w-]+)", re.I | re.M)
_MULTIPART = re.compile(rb"^content-type:\s*+multipart/(\w+)", re.I | re.M)
_BOUNDARY = re.compile(rb'boundary=(?:"([^"\n]{1,200})"|([^\s;]{1,200}))', re.I)
_HEADERS = re.compile(rb"(?:[\w-]++:.*+\n(?:[ \t].*+\n)*+)*+")


def split_headers(mail: bytes) -> tuple[bytes, bytes]:
    found = _HEADERS.match(mail)
    end = found.end() if found else 0
    return mail[:end], mail[end:].removeprefix(b"\n")


def decode_body(headers: bytes, body: bytes, depth: int = 0) -> bytes:
    if multipart := _MULTIPART.search(headers):
        parts = _split_parts(headers, body, depth)
        if multipart[1].lower() == b"alternative":
            parts = parts[:1]  # The plain text comes first.
        return b"\n".join(decode_body(*split_headers(part), depth + 1) for part in parts)
    named = _ENCODING.search(headers)
    encoding = named[1].lower() if named else b"8bit"
    if encoding == b"quoted-printable":
        return binascii.a2b_qp(body)
    if encoding == b"base64":
        try:
            return binascii.a2b_base64(body.translate(None, b" \t\r\n"), strict_mode=True)
        except binascii.Error:
            raise malformed("The mail's base64 body is damaged or cut short.") from None
    return body


def _split_parts(headers: bytes, body: bytes, depth: int) -> list[bytes]:
    named = _BOUNDARY.search(headers)
    if not named or depth >= _MAX_DEPTH:
        raise malformed("The mail's MIME parts can't be read.")
    line = b"\n--" + (named[1] or named[2])
    inside, closed, after = (b"\n" + body).partition(line + b"--")
    if not closed:
        raise malformed("The mail is cut short: its last MIME part is not closed.")
    before, *parts = inside.split(line + b"\n")
    if re.search(rb"(?m)^(?:diff -|@@|\*\*\* )", before + b"\n" + after):
        raise malformed("The mail has a diff outside its MIME parts.")
    return parts
