"""Deflate64, which Windows Explorer uses in large zips and `zipfile` cannot unpack."""

import io
import zipfile
import zlib
from copy import copy
from typing import IO, Any

import inflate64

METHOD = 9
#: The inflater takes no bound on its output. This much input cannot become more than about 60 MB.
_FEED = 2048


def open_packed(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    """A member's bytes as they lie in the zip."""
    packed = copy(info)
    packed.compress_type = zipfile.ZIP_STORED
    packed.file_size = info.compress_size
    del packed.CRC  # it is that of the unpacked bytes
    return archive.open(packed)


class Deflate64Reader(io.RawIOBase):
    def __init__(self, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> None:
        self._packed = open_packed(archive, info)
        self._inflater = inflate64.Inflater()
        self._pending, self._left, self._crc, self._wanted_crc = memoryview(b""), info.file_size, 0, info.CRC

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._pending and self._left:
            if not (data := self._packed.read(_FEED)):
                raise EOFError
            try:
                self._pending = memoryview(self._inflater.inflate(data))[: self._left]
            except ValueError as error:
                raise zipfile.BadZipFile from error
            self._left -= len(self._pending)
            self._crc = zlib.crc32(self._pending, self._crc)
        if not self._left and self._crc != self._wanted_crc:
            raise zipfile.BadZipFile
        count = min(len(buffer), len(self._pending))
        buffer[:count], self._pending = self._pending[:count], self._pending[count:]
        return count
