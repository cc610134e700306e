"""Archives as other tools than `zipfile` write them."""

import io
import struct
import tarfile
import zlib

import inflate64

from editrank.outputs import matching
from editrank.outputs.bundles import Limits
from editrank.outputs.lists import Listing


def match_paths(paths, expected, name):
    """Match the paths of an archive that has no JSON list."""
    return matching.match_paths(paths, expected, name, Listing(), Limits.models)


def raw_zip(files, *, encoding="utf-8", deflate64=False, zip64=False):
    """No name is marked as UTF-8. Names in UTF-8 are written as on macOS, and any others as on Windows."""
    made_by = b"\x2d\3" if encoding == "utf-8" else b"\x2d\0"
    body, directory = b"", b""
    for path, content in files.items():
        name, packer = path.encode(encoding), inflate64.Deflater()
        data = packer.deflate(content) + packer.flush() if deflate64 else content
        extra = struct.pack("<HHQQ", 1, 16, len(content), len(data)) if zip64 else b""
        sizes = (2**32 - 1,) * 2 if zip64 else (len(data), len(content))
        fields = struct.pack("<5H3I2H", 45, 0, 9 * deflate64, 0, 33, zlib.crc32(content), *sizes, len(name), len(extra))
        directory += b"PK\x01\x02" + made_by + fields + struct.pack("<3H2I", 0, 0, 0, 0, len(body)) + name + extra
        body += b"PK\x03\x04" + fields + name + extra + data
    return (
        body
        + directory
        + b"PK\x05\x06"
        + struct.pack("<4H2IH", 0, 0, len(files), len(files), len(directory), len(body), 0)
    )


def tarred(files, mode="w:gz", **options):
    """A key may be a ready `TarInfo`."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=mode, **options) as archive:
        for path, content in files.items():
            info = tarfile.TarInfo(path) if isinstance(path, str) else path
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return file.getvalue()
