"""Unpack a zip's bzip2 and LZMA members. `zipfile` can do that too, but with no bound on memory."""

import bz2
import io
import lzma
import struct
import zipfile
import zlib
from typing import IO, Any

from editrank.media.decode import UnreadableError
from editrank.outputs.deflate64 import open_packed

METHODS = (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
#: The most bytes of unpacked data that the LZMA decoder may keep in memory.
MAX_DICTIONARY = 2**28
_READ_BYTES = 2**16


class BoundedReader(io.RawIOBase):
    """Unpacks only as much as each read asks for, and never more than the member says that it holds."""

    def __init__(self, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> None:
        self._packed = open_packed(archive, info)
        self._decompressor: bz2.BZ2Decompressor | lzma.LZMADecompressor
        if info.compress_type == zipfile.ZIP_BZIP2:
            self._decompressor = bz2.BZ2Decompressor()
        else:
            self._decompressor = _lzma_decompressor(self._packed, info.file_size)
        self._bytes_left = info.file_size
        self._crc = 0
        self._expected_crc = info.CRC

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while self._bytes_left and len(buffer) and not data:
            data = self._unpack(min(len(buffer), self._bytes_left))

        self._bytes_left -= len(data)
        self._crc = zlib.crc32(data, self._crc)
        if not self._bytes_left and self._crc != self._expected_crc:
            raise zipfile.BadZipFile

        buffer[: len(data)] = data
        return len(data)

    def _unpack(self, most: int) -> bytes:
        packed = b""
        if self._decompressor.needs_input:
            packed = self._packed.read(_READ_BYTES)
            if not packed:
                raise EOFError
        try:
            return self._decompressor.decompress(packed, most)
        except (OSError, lzma.LZMAError) as error:  # bzip2 raises the first for bad data
            raise zipfile.BadZipFile from error


def _lzma_decompressor(packed: IO[bytes], unpacked_size: int) -> lzma.LZMADecompressor:
    """Make a decompressor from the member's header, which section 5.8.8 of the zip format's APPNOTE describes."""
    try:
        _version, _length, properties, dictionary = struct.unpack("<HHBI", packed.read(9))
    except struct.error as error:
        raise zipfile.BadZipFile from error

    dictionary = max(4096, min(dictionary, unpacked_size))
    if dictionary > MAX_DICTIONARY:
        raise UnreadableError("needs too much memory to unpack")

    # One byte holds three of LZMA's parameters, as (pb * 5 + lp) * 9 + lc.
    lzma_filter = {
        "id": lzma.FILTER_LZMA1,
        "dict_size": dictionary,
        "lc": properties % 9,
        "lp": properties // 9 % 5,
        "pb": properties // 45,
    }
    try:
        return lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[lzma_filter])
    except lzma.LZMAError as error:
        raise zipfile.BadZipFile from error
