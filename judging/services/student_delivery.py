"""Carrying student judges from the machine that trained them to the others, through the site's bucket.

A site without a bucket has one data folder, in which every process finds them.
"""

import logging
import shutil
import tempfile
import zipfile
from pathlib import Path, PurePosixPath

from django.conf import settings

from benchmarks import storage
from editrank.judges import students
from judging.services.judges import backend_options

logger = logging.getLogger(__name__)

_STORAGE_FOLDER = "students"


def has_shared_storage() -> bool:
    return str(settings.STORAGES["default"]["BACKEND"]).endswith(".Bucket")


def exchange_students() -> None:
    """Store this machine's students that the bucket lacks, and fetch those that this machine lacks.

    A student never changes, so one that is in both places is left alone.
    """
    if not has_shared_storage():
        return

    stored_names = {PurePosixPath(name).stem for name in storage.names_in(_STORAGE_FOLDER) if name.endswith(".zip")}
    local_folders = {student.folder.name: student.folder for student in students.find_all(backend_options())}

    for name in local_folders.keys() - stored_names:
        _store(local_folders[name])
    for name in stored_names - local_folders.keys():
        _fetch(name)


def _store(folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=settings.EDITRANK_DATA / "tmp") as scratch:
        archive = Path(shutil.make_archive(f"{scratch}/student", "zip", folder))
        with archive.open("rb") as file:
            storage.save(f"{_STORAGE_FOLDER}/{folder.name}.zip", file)
    logger.info("The judge %s is stored for the other machines.", folder.name)


def _fetch(name: str) -> None:
    """Unpack beside the students and then rename, so that the judge appears whole or not at all."""
    target = students.students_folder(backend_options()) / name
    if target.exists():  # Something is there that cannot be read as a student, and it is not ours to replace.
        return

    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as scratch:
        unpacked = Path(scratch, name)
        try:
            with storage.open_file(f"{_STORAGE_FOLDER}/{name}.zip") as file, zipfile.ZipFile(file) as archive:
                archive.extractall(unpacked)
            unpacked.rename(target)
        except (zipfile.BadZipFile, OSError) as error:
            if not target.exists():  # Otherwise another process of this machine was quicker.
                logger.warning("The judge %s cannot be fetched from the storage: %s", name, error)
            return
    logger.info("The judge %s is fetched from the storage.", name)
