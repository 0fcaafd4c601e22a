"""Text from the bytes that a person's editor or spreadsheet saved."""

UTF_8 = "utf-8"
# What Windows saves. Among all of its encodings, chardet gets half of the files with one accent wrong.
_ENCODINGS = (
    *("utf-16", "utf-32", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp874", "cp932", "gb18030", "cp949", "big5hkscs"),
)


def find_encoding(data: bytes) -> str:
    """UTF-8 if most of what is not ASCII reads as that: for one damaged character, chardet garbles all."""
    if data.isascii():
        return UTF_8
    text = data.decode(errors="ignore")
    if len(text) - len(text.encode("ascii", "ignore")) >= len(data) - len(text.encode()):
        return UTF_8
    import chardet

    non_ascii = b"\n".join(line for line in data.splitlines() if not line.isascii())
    return chardet.detect(non_ascii, include_encodings=_ENCODINGS)["encoding"] or UTF_8


def decode_text(data: bytes) -> str:
    """With U+FFFD for a damaged character."""
    return data.decode(find_encoding(data), "replace")


def sections_as_comments(html: str) -> str:
    """Python's parser raises on a marked section that it does not know. A browser takes any for a comment."""
    return html.replace("<![", "<! [")
