def plain(text: str) -> str:
    """One line that a terminal shows and does not obey."""
    return "".join(c if c.isprintable() or c == "\t" else f"<U+{ord(c):04X}>" for c in text)
