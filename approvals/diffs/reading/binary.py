"""Read and apply `GIT binary patch`: base 85, then zlib, then perhaps a delta."""

import re
import string
import zlib

from approvals.diffs.model import BadChange
from approvals.diffs.reading.errors import malformed, misfit, show
from approvals.diffs.reading.limits import Budget, check_file_size
from approvals.diffs.reading.sections import Block, Section
from approvals.diffs.reading.syntax import at

_LETTERS = (string.ascii_uppercase + string.ascii_lowercase).encode()
_DIGITS = string.digits.encode() + _LETTERS + b"!#$%&()*+-;<=>?@^_`{|}~"
_VALUES = bytes.maketrans(_DIGITS, bytes(range(85)))
_BLOCK = re.compile(rb"(literal|delta) (\d{1,20})\s*$")
_DATA = re.compile(rb"[A-Za-z][%s]{5,65}" % re.escape(_DIGITS))


def read_blocks(lines: list[bytes], index: int, section: Section) -> int:
    """Read the forward block at `index` and any reverse one, and return the index after them."""
    while len(section.blocks) < 2 and (header := _BLOCK.match(at(lines, index))):
        check_file_size(section.likely_path, int(header[2]))
        first = index = index + 1
        while _DATA.fullmatch(at(lines, index)):
            index += 1
        section.blocks.append(Block(header[1] == b"delta", int(header[2]), lines[first:index]))
        if index < len(lines) and not lines[index].strip():
            index += 1
    if not section.blocks:
        raise _damaged(section.likely_path)
    return index


def apply_blocks(path: bytes, blocks: list[Block], before: bytes, budget: Budget) -> bytes:
    budget.spend(sum(block.size for block in blocks))
    # The reverse block is inflated only to see that the patch wasn't cut inside it.
    data, *_ = [_inflate(path, block) for block in blocks]
    if not blocks[0].is_delta:
        return data
    try:
        return _apply_delta(path, data, before, budget)
    except IndexError:
        raise _damaged(path) from None


def _damaged(path: bytes) -> BadChange:
    return malformed(f"{show(path)}: the binary data is damaged or cut short.")


def _inflate(path: bytes, block: Block) -> bytes:
    sizes = [_LETTERS.index(line[0]) + 1 for line in block.lines]
    if any(len(line) != 1 + (size + 3) // 4 * 5 for line, size in zip(block.lines, sizes, strict=True)):
        raise _damaged(path)
    inflater = zlib.decompressobj()
    try:
        padded = _decode_base85(b"".join(line[1:] for line in block.lines))
        packed, offset = bytearray(), 0
        for size in sizes:
            packed += padded[offset : offset + size]
            offset += (size + 3) // 4 * 4
        data = inflater.decompress(packed, block.size + 1)
    except (zlib.error, OverflowError):
        raise _damaged(path) from None
    if len(data) != block.size or not inflater.eof:
        raise _damaged(path)
    return data


def _decode_base85(text: bytes) -> bytes:
    # All groups at once, as 32-bit lanes of one integer: `base64.b85decode` takes seconds on a large file.
    digits = text.translate(_VALUES)
    lanes = bytearray(len(digits) // 5 * 4)
    total = 0
    for place in range(5):
        lanes[3::4] = digits[place::5]
        total = total * 85 + int.from_bytes(lanes)
    return total.to_bytes(len(lanes))


def _apply_delta(path: bytes, delta: bytes, before: bytes, budget: Budget) -> bytes:
    old_size, index = _read_size(path, delta, 0)
    new_size, index = _read_size(path, delta, index)
    check_file_size(path, new_size)
    if old_size != len(before):
        raise misfit(f"{show(path)}: the binary delta was made from another version of the file.")
    budget.spend(new_size, lines=len(delta) * 2)
    after = bytearray()
    while index < len(delta):
        command = delta[index]
        index += 1
        if command & 0x80:  # Copy. Seven flags say which bytes of the offset and size follow.
            operands = 0
            for bit in range(7):
                if command >> bit & 1:
                    operands |= delta[index] << 8 * bit
                    index += 1
            offset, size = operands & 0xFFFFFFFF, operands >> 32 or 0x10000
            piece = before[offset : offset + size]
        else:
            size, piece = command, delta[index : index + command]
            index += size
        if not size or len(piece) != size or len(after) + size > new_size:
            raise _damaged(path)
        after += piece
    if len(after) != new_size:
        raise _damaged(path)
    return bytes(after)


def _read_size(path: bytes, delta: bytes, index: int) -> tuple[int, int]:
    size = 0
    for count, byte in enumerate(delta[index : index + 10]):
        size |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return size, index + count + 1
    raise _damaged(path)
