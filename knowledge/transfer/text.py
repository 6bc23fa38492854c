"""From a file's bytes to its text."""

import gzip
import io
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryFile
from typing import IO

import chardet

from knowledge.errors import InvalidError, TooLargeError

MIB = 1024 * 1024
MAX_UNPACKED = 1024 * MIB
MAX_ROW = 64 * MIB

# Among all that chardet knows, a short Western file is too often taken for something exotic.
_LIKELY = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "cp949", "gb18030"),
]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Text:
    def __init__(self, content: IO[bytes], encoding: str | None) -> None:
        self.size = content.seek(0, io.SEEK_END)
        content.seek(0)
        start = content.read(MIB)
        if start.startswith(_WORKBOOKS):
            raise InvalidError("This is a workbook or a zip archive. Save it as CSV, or unzip it.")
        found = chardet.detect(
            start, include_encodings=_LIKELY, no_match_encoding="utf-8", compat_names=False
        )
        # Only the start is seen, and plain ASCII there says nothing against UTF-8 further on.
        self.encoding = encoding or (found["encoding"] or "ascii").replace("ascii", "utf-8")
        self._content = content
        # Bytes that don't decode become lone surrogates, so only their own rows are refused.
        self._stream = io.TextIOWrapper(content, self.encoding, "surrogateescape", newline="")

    @property
    def position(self) -> int:
        return self._content.tell()

    def rewind(self) -> None:
        self._stream.seek(0)
        if self._stream.read(1) != "\ufeff":
            self._stream.seek(0)

    def read(self, characters: int) -> str:
        return self._stream.read(characters)

    def opening(self, characters: int = MIB) -> str:
        self.rewind()
        return self.read(characters)

    def lines(self) -> Iterator[str]:
        """From the start, each with its own line ending."""
        self.rewind()
        for number, line in enumerate(iter(lambda: self._stream.readline(MAX_ROW), ""), 1):
            if len(line) == MAX_ROW:
                raise too_long(number)
            yield line


def too_long(line: int) -> TooLargeError:
    return TooLargeError(f"A row is at most {MAX_ROW // MIB} MiB.", f"line {line}")


@contextmanager
def text_of(file: IO[bytes], encoding: str | None) -> Iterator[Text]:
    with ExitStack() as scratch:
        if not file.seekable():
            piped, file = file, scratch.enter_context(TemporaryFile())
            shutil.copyfileobj(piped, file)
        file.seek(0)
        if file.read(2) == b"\x1f\x8b":
            packed, file = file, scratch.enter_context(TemporaryFile())
            _unpack(packed, file)
        text = Text(file, encoding)
        try:
            yield text
        except UnicodeError:
            raise InvalidError(
                f"This isn't valid {text.encoding} text. Name its encoding with --encoding."
            ) from None


def _unpack(packed: IO[bytes], unpacked: IO[bytes]) -> None:
    packed.seek(0)
    try:
        with gzip.GzipFile(fileobj=packed, mode="rb") as stream:
            while block := stream.read(MIB):
                unpacked.write(block)
                if unpacked.tell() > MAX_UNPACKED:
                    raise TooLargeError(
                        f"This gzip unpacks to more than {MAX_UNPACKED // MIB:,} MiB. If you trust "
                        "it, unpack it yourself and give that file to the import command."
                    )
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise InvalidError("This gzip is damaged or cut short. Make it again.") from None
