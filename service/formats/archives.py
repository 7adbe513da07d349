"""A compressed file's contents: gzip, bzip2, xz, or the table in a zip."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from core.errors import InvalidInputError, listed, quoted
from service.limits import Limits
from service.runtime.spool import SMALL_BYTES, Body, Collector, Stream

_COMPRESSED: dict[bytes, tuple[str, Callable[..., Any]]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    b"\xfd7zXZ\0": ("xz", lzma.open),
    **{b"BZh%d1AY&SY" % level: ("bzip2", bz2.open) for level in range(1, 10)},
}
COMPRESSED = tuple(_COMPRESSED)
_DAMAGE = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
# What comes along with a table: folders, what macOS adds, and files to read.
_BESIDE = re.compile(r"(?i)(^|/)(\.|__MACOSX/|read_?me|licen[cs]e|$)|\.(md|pdf|html?|names|docx?)$")


def unzip(data: Body, limits: Limits) -> Body:
    """`data` itself, unless it is one compressed stream."""
    if not (start := data[:10]).startswith(COMPRESSED):
        return data
    kind, opener = next(found for magic, found in _COMPRESSED.items() if start.startswith(magic))
    try:
        return _unpacked(opener(Stream(data)), limits)
    except _DAMAGE:
        raise InvalidInputError(f"The {kind} data is damaged or cut short.") from None


def zipped_file(data: Body, asked: str | None, limits: Limits) -> Body | None:
    """The one table in a zip, or the one `asked` for. None if the zip is a workbook."""
    try:
        archive = zipfile.ZipFile(Stream(data))
        names = archive.namelist()
        if {"content.xml", "[Content_Types].xml", "xl/workbook.xml"}.intersection(names):
            return None
        tables = [name for name in names if not _BESIDE.search(name)]
        chosen = [name for name in names if asked in (name, name.rpartition("/")[2])]
        # With one file, `sheet` may be meant for the sheets in it.
        if len(chosen := chosen or tables) != 1:
            lacking = f" and no {quoted(asked)}" if asked else ""
            raise InvalidInputError(
                f"The zip holds {listed(chosen) or 'no table'}{lacking}; set sheet to pick one."
            )
        limits.body_bytes.check(archive.getinfo(chosen[0]).file_size, "bytes after decompression")
        return _unpacked(archive.open(chosen[0]), limits)
    except (*_DAMAGE, RuntimeError):
        raise InvalidInputError(
            "The zip or xlsx file is damaged, cut short or has a password."
        ) from None


def _unpacked(file: Any, limits: Limits) -> Body:
    unpacked = Collector()
    with file:
        while block := file.read(SMALL_BYTES):
            unpacked.add(block)
            limits.body_bytes.check(unpacked.size, "bytes after decompression")
    return unpacked.body()
