"""Import any data set of the Hugging Face hub that has a table of cases."""

import glob
import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

from editrank import hub
from editrank.cases.archives import is_archive, unpacked_copy
from editrank.cases.files import files_in
from editrank.cases.folder import check_one_split, read_tables
from editrank.cases.options import ABOUT_FILE, TableOptions, as_flags, in_about_file
from editrank.cases.records import Dataset
from editrank.cases.tables import columnar
from editrank.cases.tables.reader import candidate_tables, contents_of, in_split
from editrank.errors import RefusalError
from editrank.protocols.files import PROTOCOL_FILE

_NAME = re.compile(r"(?:hf:|https://huggingface\.co/datasets/)?(\w[\w.-]*/\w[\w.-]*)/?", re.ASCII)


def repo_named(source: str) -> str | None:
    """Read `owner/name`, `hf:owner/name` or a data set's address. A path below a local folder is none of them."""
    match = _NAME.fullmatch(source)
    if not match or Path(source.partition("/")[0]).is_dir():
        return None
    return match[1]


def read_hub_dataset(repo: str, downloads: Path, progress: hub.Progress, options: TableOptions) -> Dataset:
    """Download the data set, or only the files of the wanted split, and read its table."""
    if options.wording is in_about_file:  # Nobody can put a file beside a table on the hub.
        options = replace(options, wording=lambda given: f"editrank import_benchmark {repo} {as_flags(given)}")

    destination = downloads / repo.replace("/", "--")
    patterns = _wanted_files(repo, destination, options)
    folder = hub.download_dataset(repo, destination, patterns, progress)

    has_shards = any(path.suffix in columnar.SUFFIXES for path in candidate_tables(folder))
    if not has_shards and any(map(is_archive, files_in(folder))):
        folder = unpacked_copy(folder, downloads / "unpacked", progress)
    if not candidate_tables(folder):
        raise RefusalError(f"The data set {repo} has no table. {contents_of(folder)}")

    dataset = read_tables(folder, options)
    name = repo.partition("/")[2]
    about = {"name": name, "url": f"https://huggingface.co/datasets/{repo}", **dataset.about}
    return replace(dataset, slug=name, about=about)


def _wanted_files(repo: str, destination: Path, options: TableOptions) -> list[str]:
    """A split's shards or archives hold its pictures too. Any other table may name pictures anywhere."""
    paths = [PurePosixPath(name) for name in hub.dataset_files(repo, destination)]
    whole_files = [path for path in paths if path.suffix in (*columnar.SUFFIXES, ".zip", ".tar", ".gz", ".tgz")]
    of_split = [path for path in paths if options.split and in_split(path, options.split)]
    if not of_split:
        check_one_split(repo, whole_files, options)
    if set(of_split).isdisjoint(whole_files):
        return ["*"]
    return [ABOUT_FILE, PROTOCOL_FILE, *(glob.escape(str(path)) for path in of_split)]
