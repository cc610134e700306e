"""Time and memory of `editrank validate` on archives of two sizes, against only unpacking and decoding the same files.

    python -m tests.perf.intake [--files 1600]

Each file is a PNG of 3.1 MB, so the larger archive has 5 GB. Bombs follow, which must be refused.
"""

import argparse
import io
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from PIL import Image

from tests.perf.measure import measured
from tests.support.files import encoded, noise, write_benchmark, zipped
from tests.support.installation import Installation

BASELINE = """
import sys, zipfile
from PIL import Image
archive = zipfile.ZipFile(sys.argv[1])
for name in archive.namelist():
    Image.open(archive.open(name)).load()
"""
PATH = "outputs/M/images/add/{}.png"


def bombs(folder):
    with zipfile.ZipFile(folder / "zeros.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(15):
            archive.writestr(PATH.format(number), bytes(10**8))
    with tarfile.open(folder / "zeros.tar.gz", "w:gz", compresslevel=1) as archive:
        for number in range(15):
            (info := tarfile.TarInfo(PATH.format(number))).size = 10**8
            archive.addfile(info, io.BytesIO(bytes(10**8)))
    (folder / "pixels.zip").write_bytes(zipped({PATH.format(0): encoded(Image.new("1", (40_000, 40_000)))}))
    (folder / "many.zip").write_bytes(zipped({str(number): b"" for number in range(500_000)}, zipfile.ZIP_STORED))
    return ["zeros.zip", "zeros.tar.gz", "pixels.zip", "many.zip"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1600)
    most = parser.parse_args().files
    with tempfile.TemporaryDirectory() as scratch:
        folder, site = Path(scratch), Installation(Path(scratch, "data"))
        pictures = [encoded(noise(seed, (1024, 1024)), compress_level=1) for seed in range(8)]

        def validate(name, slug, status):
            command = [site.command, "validate", folder / name, "--benchmark", slug]
            return measured(command, site.environment, status, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

        for count in (most // 10, most):
            site.run("import_benchmark", write_benchmark(folder / f"b{count}", [("add", str(n)) for n in range(count)]))
            with zipfile.ZipFile(folder / "big.zip", "w") as archive:
                for number in range(count):
                    archive.writestr(PATH.format(number), pictures[number % 8])
            ours, plain = (
                validate("big.zip", f"b{count}", 0),
                measured([sys.executable, "-c", BASELINE, folder / "big.zip"]),
            )
            size = (folder / "big.zip").stat().st_size / 1e9
            print(f"{count} files, {size:.2f} GB: {ours}; {ours.seconds / plain.seconds:.1f} times the baseline's time")
        for name in bombs(folder):
            print(f"{name} is refused: {validate(name, f'b{most // 10}', 1)}")


if __name__ == "__main__":
    main()
