"""A first reading of a stranger's packed tables, in a process whose memory and time are capped.

Parquet, Arrow and workbooks can stand for more than they announce, and their libraries unpack that in one call. So the
readers' own checks can come too late. This module is also the program that the capped process runs.
"""

import json
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from editrank.cases.tables import columnar, workbook
from editrank.cases.tables.limits import ON_A_SITE, Tally, unpacking_meter
from editrank.errors import RefusalError, TooLargeError

#: What the smallest tables may take. Larger ones get more, as decoding a row group takes twice its size.
_LEAST_MEMORY = 700_000_000
_MOST_MEMORY = 4_000_000_000
_MEMORY_A_BYTE = 3
_LEAST_SECONDS = 15
_MOST_SECONDS = 600
_SECONDS_A_MEGABYTE = 5
#: Further threads and pyarrow's own allocator reserve memory that they do not use.
_THRIFTY = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}


def try_tables(name: str, tables: Sequence[Path]) -> None:
    """Refuse tables that are too large together. Any other fault is left to their real reading."""
    packed = [table for table in tables if table.suffix.lower() in (workbook.SUFFIX, *columnar.SUFFIXES)]
    if not packed:
        return
    ON_A_SITE.check_files(name, len(packed))

    sizes = [table.stat().st_size for table in packed]
    memory = min(_LEAST_MEMORY + _MEMORY_A_BYTE * max(sizes), _MOST_MEMORY)
    seconds = min(_LEAST_SECONDS + _SECONDS_A_MEGABYTE * sum(sizes) // 10**6, _MOST_SECONDS)
    request = {"name": name, "tables": list(map(str, packed)), "memory": memory, "seconds": seconds}

    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=json.dumps(request).encode(),
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[3]), **_THRIFTY},
        check=False,
    )
    if child.stdout:
        raise TooLargeError(json.loads(child.stdout))
    if child.returncode == -signal.SIGXCPU:
        raise TooLargeError(f"{name} takes more than the limit of {seconds} seconds to unpack.")
    if child.returncode:
        raise RefusalError(f"{name} stopped the reader of tables, which may use {memory // 10**6:,} MB of memory.")


def _read(name: str, tables: Sequence[Path]) -> None:
    tally = Tally(ON_A_SITE)
    unpacked = unpacking_meter(name, sum(table.stat().st_size for table in tables))
    for table in tables:
        try:
            if table.suffix.lower() == workbook.SUFFIX:
                workbook.try_to_load(table)
                continue
            for _ in columnar.read_columnar([table], tally=tally):
                unpacked.add(tally.file_bytes - unpacked.total)
        except TooLargeError:
            raise
        except RefusalError:
            continue


def _main() -> None:
    request = json.load(sys.stdin)
    caps = {resource.RLIMIT_DATA: request["memory"], resource.RLIMIT_CPU: request["seconds"], resource.RLIMIT_CORE: 0}
    for kind, cap in caps.items():
        with suppress(ValueError, OSError):  # The process may have a lower cap already.
            _, hard_cap = resource.getrlimit(kind)
            resource.setrlimit(kind, (cap, hard_cap))

    try:
        _read(request["name"], list(map(Path, request["tables"])))
    except TooLargeError as error:
        json.dump(str(error), sys.stdout)


if __name__ == "__main__":
    _main()
