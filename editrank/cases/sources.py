"""Getting a benchmark's cases from a folder or from the hub, with its archives unpacked where that is needed.

A published benchmark's importer is known by the name of its folder in `editrank/known/`. Other packages add one
through the entry point group `editrank.importers`.
"""

import glob
import re
import shutil
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint
from pathlib import Path, PurePosixPath

from editrank import hub
from editrank.cases.about import describing_files
from editrank.cases.archive_names import read_names, zip_names
from editrank.cases.files import DEPTH, files_in, is_hidden
from editrank.cases.folder import TABLES, check_one_split, read_tables, tables_in
from editrank.cases.languages import language_name
from editrank.cases.options import ABOUT_FILE, NO_OPTIONS, TableOptions, as_flags, in_about_file
from editrank.cases.records import Dataset
from editrank.cases.snapshot import Importer, NoPictureError, Snapshot
from editrank.cases.tables import columnar
from editrank.cases.tables.limits import unpacking_meter
from editrank.cases.tables.reader import candidate_tables, contents_of, in_split, is_table
from editrank.discovery import Registry, blaming_plugin, known_modules, with_plugins
from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.progress import Progress
from editrank.protocols.files import PROTOCOL_FILE

#: An archive adds a folder for its name, and often has one or two of its own on top.
_UNPACKED_DEPTH = DEPTH + 4
_HUB_NAME = re.compile(r"(?:hf:|https://huggingface\.co/datasets/)?(\w[\w.-]*/\w[\w.-]*)/?", re.ASCII)
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
#: A copy is used again only if it was unpacked by the same rules. Raise this when they change.
_RULES_VERSION = 2


@cache
def all_importers() -> Registry[Importer]:
    """Every importer by its name. The built-in ones come first, and are the first to be tried on a folder."""
    built_in = {name: module.IMPORTER for name, module in known_modules("importer").items()}
    return with_plugins("editrank.importers", Importer, built_in, _prepare_plugin)


def _prepare_plugin(entry: EntryPoint, importer: Importer) -> Importer:
    if not importer.columns:
        raise RefusalError("An importer must name the columns by which its table is known.")

    def read(snapshot: Snapshot) -> list[Dataset]:
        with blaming_plugin(entry):
            return list(importer.read(snapshot))

    return replace(importer, read=read)


def read_source(source: str, downloads: Path, progress: Progress, options: TableOptions = NO_OPTIONS) -> list[Dataset]:
    """Read the benchmarks in `source`, which is tried in this order:

    1. A table of cases, or a folder in our own format.
    2. A folder that holds a download of a known benchmark.
    3. The name of a known benchmark. It is downloaded, going on where an earlier download stopped.
    4. A folder with any other table.
    5. The name of any data set on the hub.

    With an encoding, columns or a split in `options`, no known benchmark is looked for.
    """
    path = Path(source).expanduser()
    if (path.is_file() and is_table(path)) or (path.is_dir() and tables_in(path)):
        return [read_tables(path, options)]

    if not options.given:
        if path.is_dir() and (datasets := _read_known(path, all_importers().values(), downloads, progress)):
            return _noting_unused_files(path, datasets)
        if importer := _importer_named(source):
            return _download_and_read(importer, downloads, progress)

    if path.is_dir() and candidate_tables(path):
        return [read_tables(path, options)]
    if not path.exists() and (repo := repo_named(source)):
        return [_read_hub_dataset(repo, downloads, progress, options)]
    raise RefusalError(_why_not_a_source(source, options))


def _why_not_a_source(source: str, options: TableOptions) -> str:
    folder = Path(source).expanduser()
    our_tables = ", ".join(TABLES)
    known_names = ", ".join(all_importers())

    if options.given and (folder.exists() or is_known_name(source)):
        given = options.advice(**options.given)
        return f"{source} has no table such as {TABLES[0]}, so this cannot be used: {given}"
    if folder.is_dir():
        return f"{folder} holds none of {our_tables}, and is no download of {known_names}. {contents_of(folder)}"
    return f"{source} is not a folder, and not one of the known benchmarks: {known_names}."


def read_any(folder: Path, options: TableOptions = NO_OPTIONS) -> list[Dataset]:
    """Read a folder without downloading or unpacking anything. The list is empty if it holds no table."""
    if not tables_in(folder) and not options.given:
        datasets, _ = _read_loose_files(folder, all_importers().values())
        if datasets:
            return _noting_unused_files(folder, datasets)

    return [read_tables(folder, options)] if candidate_tables(folder) else []


def _noting_unused_files(folder: Path, datasets: list[Dataset]) -> list[Dataset]:
    """A known benchmark has its own description and protocol."""
    first, *others = datasets
    notices = [
        f"{path.name} was not used, because the folder holds the published benchmark {first.slug}."
        for path in describing_files(folder)
    ]
    return [replace(first, notices=[*first.notices, *notices]), *others]


def is_known_name(name: str) -> bool:
    """Whether a name is that of a benchmark which can be downloaded."""
    return _importer_named(name) is not None


def _importer_named(name: str) -> Importer | None:
    """Find an importer by its own name, or by a spelling such as "GEdit-Bench" for `gedit`."""
    folded_name = name.lower().replace("-", "")

    for spelling in (folded_name, folded_name.removesuffix("bench"), name):
        if spelling in all_importers():
            return all_importers()[spelling]
        if spelling in all_importers().problems:
            raise RefusalError(all_importers().problems[spelling])
    return None


def _destination(repo: str, downloads: Path) -> Path:
    return downloads / repo.replace("/", "--")


def _download_and_read(importer: Importer, downloads: Path, progress: Progress) -> list[Dataset]:
    destination = _destination(importer.repo, downloads)
    if not columnar.is_installed():  # Say so before a long download, and not after it.
        columnar.check_installed_for(hub.dataset_files(importer.repo, destination))

    folder = hub.download_dataset(importer.repo, destination, progress=progress)
    for url in importer.also:
        file_name = url.rpartition("/")[2]
        hub.download_file(url, folder / file_name)

    datasets = _read_known(folder, [importer], downloads, progress)
    if not datasets:
        columns = ", ".join(importer.columns)
        raise RefusalError(f"The download of {importer.repo} has no table with {columns}. {contents_of(folder)}")
    return datasets


def _read_known(folder: Path, importers: Collection[Importer], downloads: Path, progress: Progress) -> list[Dataset]:
    """Read a download of a known benchmark. Its archives are unpacked only if the loose files are not enough."""
    has_archives = any(map(_is_archive, files_in(folder)))
    try:
        datasets, missing_sources = _read_loose_files(folder, importers)
    except NoPictureError:
        if not has_archives:
            raise
        datasets = []
        missing_sources = []

    if has_archives and (missing_sources or not datasets):
        folder = unpacked_copy(folder, downloads / "unpacked", progress)
        datasets, missing_sources = _read_loose_files(folder, importers, _UNPACKED_DEPTH)

    if missing_sources:
        first, *others = missing_sources
        and_others = f", nor are {len(others):,} other sources" if others else ""
        raise RefusalError(f"{first} is not there{and_others}. {contents_of(folder)}")
    return datasets


def _read_loose_files(
    folder: Path, importers: Collection[Importer], depth: int = DEPTH
) -> tuple[list[Dataset], list[str]]:
    """Read with the first importer that knows a table here. Returns its data sets, and the sources that are missing."""
    for importer in importers:
        snapshot = Snapshot(folder, importer.columns, depth)
        if not snapshot.tables or (importer.recognises and not importer.recognises(snapshot)):
            continue

        datasets = [dataset for dataset in importer.read(snapshot) if dataset.records]
        if not datasets:
            raise RefusalError(f"{snapshot.tables[0].name} holds no cases.")
        return datasets, snapshot.missing

    return [], []


def count_warning(dataset: Dataset) -> str:
    """A warning if the numbers of cases differ from those that the authors published. Otherwise it is empty."""
    differences = []
    for language, published_counts in dataset.published.items():
        counts = Counter(case.category for case in dataset.records if case.language == language)
        if difference := _first_difference(counts, published_counts, language):
            differences.append(difference)

    if not differences:
        return ""
    return f"This is not the set that the authors published: it has {', and '.join(differences)}."


def _first_difference(counts: Counter[str], published_counts: Mapping[str, int], language: str) -> str:
    """Describe the first difference in one language: in the total, or else in a category."""
    published_total = sum(published_counts.values())
    if counts.total() != published_total:
        return f"{_cases(counts.total())} in {language_name(language)} for their {published_total:,}"

    for category, published_count in published_counts.items():
        if category and counts[category] != published_count:
            return f"{_cases(counts[category])} of {category} in {language_name(language)} for their {published_count}"
    return ""


def _cases(count: int) -> str:
    return "1 case" if count == 1 else f"{count:,} cases"


def repo_named(source: str) -> str | None:
    """Read `owner/name`, `hf:owner/name` or a data set's address. A path below a local folder is none of them."""
    match = _HUB_NAME.fullmatch(source)
    if not match or Path(source.partition("/")[0]).is_dir():
        return None
    return match[1]


def _read_hub_dataset(repo: str, downloads: Path, progress: Progress, options: TableOptions) -> Dataset:
    """Download the data set, or only the files of the wanted split, and read its table."""
    if options.wording is in_about_file:  # Nobody can put a file beside a table on the hub.
        options = replace(options, wording=lambda given: f"editrank import_benchmark {repo} {as_flags(given)}")

    destination = _destination(repo, downloads)
    patterns = _wanted_files(repo, destination, options)
    folder = hub.download_dataset(repo, destination, patterns, progress)

    has_shards = any(path.suffix in columnar.SUFFIXES for path in candidate_tables(folder))
    if not has_shards and any(map(_is_archive, files_in(folder))):
        folder = unpacked_copy(folder, downloads / "unpacked", progress)
    if not candidate_tables(folder):
        raise RefusalError(f"The data set {repo} has no table. {contents_of(folder)}")

    dataset = read_tables(folder, options)
    name = repo.partition("/")[2]
    about = {"name": name, "url": f"https://huggingface.co/datasets/{repo}", **dataset.about}
    return replace(dataset, slug=name, about=about)


def _wanted_files(repo: str, destination: Path, options: TableOptions) -> list[str]:
    """A split's shards or archives hold its pictures too. Any other table may name pictures anywhere."""
    names = hub.dataset_files(repo, destination)
    columnar.check_installed_for(names)

    paths = list(map(PurePosixPath, names))
    whole_files = [path for path in paths if path.suffix in (*columnar.SUFFIXES, ".zip", ".tar", ".gz", ".tgz")]
    of_split = [path for path in paths if options.split and in_split(path, options.split)]
    if not of_split:
        check_one_split(repo, whole_files, options)
    if set(of_split).isdisjoint(whole_files):
        return ["*"]
    return [ABOUT_FILE, PROTOCOL_FILE, *(glob.escape(str(path)) for path in of_split)]


def _is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_ARCHIVE_SUFFIXES)


def unpacked_copy(folder: Path, scratch: Path, progress: Progress) -> Path:
    """Make a folder in `scratch` that links to each of the data set's files, with `images.zip` unpacked into `images`.

    The data set's own folder may be somebody's original, and is not written to. A finished copy is used again.
    """
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not is_hidden(path, folder))
    file_states = [[str(path.absolute()), path.stat().st_size, path.stat().st_mtime_ns] for path in files]
    copy = scratch / digest([_RULES_VERSION, file_states])[:16]
    if copy.exists():
        return copy

    draft = copy.with_suffix(".part")
    shutil.rmtree(draft, ignore_errors=True)

    archives = [path for path in files if _is_archive(path)]
    for done, archive in enumerate(archives):
        progress(f"Unpacking {archive.name}", done, len(archives))
        bare_name = archive.name.partition(".")[0]
        _unpack(archive, draft / archive.relative_to(folder).with_name(bare_name))

    # The links come last, so that no archive can write through one.
    for path in files:
        link = draft / path.relative_to(folder)
        if not _is_archive(path) and not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            try:
                link.symlink_to(path.absolute())
            except OSError:  # Windows lets only some users make links.
                shutil.copy2(path, link)

    return draft.rename(copy)


def _unpack(archive: Path, target: Path) -> None:
    """Unpack an archive. `zipfile`, and `tarfile` with this filter, keep every member inside `target`."""
    target.mkdir(parents=True, exist_ok=True)
    try:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                _check_room(archive, (member.file_size for member in zipped.infolist()), target)
                for member, name in zip(zipped.infolist(), zip_names(zipped.infolist()), strict=True):
                    member.filename = name
                zipped.extractall(target, zipped.infolist())
        else:
            with tarfile.open(archive, encoding="utf-8") as tar:
                _check_room(archive, (tarfile.BLOCKSIZE + member.size for member in tar), target)
                _rename_tar_members(tar.getmembers())
                tar.extractall(target, filter="data")
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
        raise RefusalError(
            f"{archive.name} cannot be unpacked: {error}. Unpack it yourself, and name the folder."
        ) from error


def _rename_tar_members(members: list[tarfile.TarInfo]) -> None:
    """Rename the files that links lead to as well, or the links would break."""
    originals = [member.name for member in members] + [member.linkname for member in members]
    raw_names = [name.encode("utf-8", "surrogateescape") for name in originals]
    new_names = dict(zip(originals, read_names(raw_names), strict=True))
    for member in members:
        member.name = new_names[member.name]
        member.linkname = new_names[member.linkname]


def _check_room(archive: Path, member_sizes: Iterable[int], target: Path) -> None:
    unpacked = unpacking_meter(archive.name, archive.stat().st_size)
    for member_size in member_sizes:
        unpacked.add(member_size)

    size = unpacked.total
    free = shutil.disk_usage(target).free
    if size > free:
        raise RefusalError(f"{archive.name} unpacks to {size / 1e9:,.1f} GB, and only {free / 1e9:,.1f} GB are free.")
