"""Unpack Deflate64, which Windows Explorer uses in large zips and which `zipfile` cannot read."""

import io
import zipfile
import zlib
from copy import copy
from typing import IO, Any

import inflate64

#: Deflate64's number among a zip's compression methods.
METHOD = 9
#: The inflater takes no bound on its output. This much input cannot become more than about 60 MB.
_READ_BYTES = 2048


def open_packed(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    """Open a member's bytes as they lie in the zip, still compressed."""
    packed = copy(info)
    packed.compress_type = zipfile.ZIP_STORED
    packed.file_size = info.compress_size
    del packed.CRC  # The checksum is that of the unpacked bytes, so `zipfile` must not test it.
    return archive.open(packed)


class Deflate64Reader(io.RawIOBase):
    """Unpacks one member piece by piece, and never more than the member says that it holds."""

    def __init__(self, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> None:
        self._packed = open_packed(archive, info)
        self._inflater = inflate64.Inflater()
        #: What is unpacked and has not been read yet.
        self._pending = memoryview(b"")
        self._bytes_left = info.file_size
        self._crc = 0
        self._expected_crc = info.CRC

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._pending and self._bytes_left:
            self._unpack_more()
        if not self._bytes_left and self._crc != self._expected_crc:
            raise zipfile.BadZipFile

        count = min(len(buffer), len(self._pending))
        buffer[:count] = self._pending[:count]
        self._pending = self._pending[count:]
        return count

    def _unpack_more(self) -> None:
        packed = self._packed.read(_READ_BYTES)
        if not packed:
            raise EOFError
        try:
            unpacked = self._inflater.inflate(packed)
        except ValueError as error:
            raise zipfile.BadZipFile from error

        self._pending = memoryview(unpacked)[: self._bytes_left]
        self._bytes_left -= len(self._pending)
        self._crc = zlib.crc32(self._pending, self._crc)
