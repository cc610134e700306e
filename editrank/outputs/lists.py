"""Read a list that says which file answers which case. Two benchmarks take their outputs in this way.

- UniEditBench has a JSON list, whose records each name a model, a case's id and an `edit_path`.
- OpenVE-Bench has a CSV file, whose rows each name an `original_video` and an `edited_result_path`.

Nothing else in a record is believed. Its paths are those of another machine, so they are matched by their endings.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from editrank.cases.tables.limits import ON_A_SITE, Tally
from editrank.cases.tables.reader import noting_faults
from editrank.cases.tables.text_files import parse_rows
from editrank.errors import RefusalError, RowErrors
from editrank.media.decode import UnreadableError
from editrank.media.facts import Kind
from editrank.outputs.bundles import Member, normalise_path
from editrank.outputs.paths import MEDIA, is_hidden, is_ignored_file, model_name, parts_of, restore_names
from editrank.outputs.runs import is_record_file

LIST_SUFFIXES = (".json", ".jsonl", ".csv")
#: The limit on all the lists in an upload together.
MAX_LIST_BYTES = 50_000_000
_MAX_LISTS = 100
#: Paths are compared by this many of their last parts at most.
_MAX_ENDING_PARTS = 8
#: A path that fits many members is ambiguous anyway, so only the first of them are kept.
_MAX_CANDIDATES = 20


@dataclass(frozen=True)
class Record:
    """One record of a list. It says which file is a model's output for a case."""

    model: str
    id: str
    category: str
    edit_path: str
    source_path: str


@dataclass
class Listing:
    """What an upload's lists say about its members. A member is given by its index in the bundle."""

    #: Each record, with the members that fit its path best. The case is answered only if that is a single one.
    claims: list[tuple[Record, list[int]]] = field(default_factory=list)
    #: Members that the lists name as sources, or as videos for a benchmark of pictures, or the reverse.
    others: set[int] = field(default_factory=set)
    #: Whole sentences about what the lists hold and could not be used.
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Fit:
    """The members that share the longest ending with a listed path, and that ending's number of parts."""

    length: int
    members: Sequence[int]


def read_records(name: str, data: bytes, skipped: list[str], tally: Tally | None = None) -> Iterator[Record]:
    """Parse one list. The place of each row that does not name a case and a file is added to `skipped`."""
    if len(data) > MAX_LIST_BYTES:
        raise RefusalError(f"{name} is larger than the limit of {MAX_LIST_BYTES // 10**6} MB.")

    with RowErrors() as faults:
        rows = list(noting_faults(parse_rows(name, data, (), tally or Tally(ON_A_SITE)), faults))

    for where, row in rows:
        if isinstance(row.get("edit_path"), str) and "id" in row:
            yield _unieditbench_record(row)
        elif row.get("edited_result_path") and row.get("original_video"):
            yield _openve_record(name, row)
        else:
            skipped.append(where)


def _unieditbench_record(row: Mapping[str, object]) -> Record:
    return Record(
        model=_clean(row.get("edit_model")),
        id=_clean(row["id"]),
        category=_clean(row.get("edit_type")),
        edit_path=_clean(row["edit_path"]),
        source_path=_clean(row.get("path")),
    )


def _openve_record(list_path: str, row: Mapping[str, object]) -> Record:
    """A row names no model and no id. The list's folder is the model's, and the source's name is the id."""
    *folders, _ = parts_of(list_path)
    source_path = _clean(row["original_video"])
    return Record(
        model=model_name(folders),
        id=MEDIA.sub("", parts_of(source_path)[-1]),
        category=_clean(row.get("edited_type")),
        # With the list's folders before them, two models' equal paths each end like that model's own file.
        edit_path="/".join([*folders, _clean(row["edited_result_path"])]),
        source_path=source_path,
    )


def needed_columns(name: str) -> str:
    """What a record must have, for messages. `name` is that of the list, or a place in it."""
    if ".csv" in name.lower():
        return "an 'original_video' and an 'edited_result_path'"
    return "an 'id' and an 'edit_path'"


def _clean(value: object) -> str:
    if value is None:
        return ""
    return normalise_path(str(value))[:1000].strip()


def read_listing(members: Sequence[Member], kind: Kind) -> Listing:
    """Read all the lists among an upload's members. They count only if one names an output that is there."""
    skipped: list[str] = []
    records = list(dict.fromkeys(_all_records(members, skipped)))

    listing = Listing()
    if skipped:
        places = "; ".join(skipped[: RowErrors.LISTED])
        listing.notices.append(
            f"Records without {needed_columns(skipped[0])} are left out: {len(skipped):,}, such as {places}."
        )
    if not records:
        return listing

    listed_paths = {record.edit_path for record in records} | {record.source_path for record in records}
    members_of = _assign_members(listed_paths, members)

    for record in records:
        listing.others.update(members_of[record.source_path])
        if _is_of_kind(record, kind):
            listing.claims.append((record, members_of[record.edit_path]))
        else:
            listing.others.update(members_of[record.edit_path])

    if any(claimed for _, claimed in listing.claims):
        return listing
    unused = f"The list is not used, because it names none of these outputs. It begins with {records[0].edit_path}."
    return Listing(notices=[unused])


def _is_of_kind(record: Record, kind: Kind) -> bool:
    """One list may hold both pictures and videos. A record that names no source counts as either."""
    if not record.source_path:
        return True
    is_video = record.source_path.lower().endswith(".mp4")
    return is_video == (kind == Kind.VIDEO)


def _assign_members(listed_paths: set[str], members: Sequence[Member]) -> dict[str, list[int]]:
    """Find the members that each listed path may mean.

    A member goes to the path that fits it best, so a missing output never takes another's file or a source.
    """
    listed_names = chain.from_iterable(map(parts_of, listed_paths))
    member_paths = restore_names([member.path for member in members], listed_names)

    by_ending: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, member_path in enumerate(member_paths):
        if not is_ignored_file(member_path):
            for ending in _endings(member_path):
                by_ending[ending].append(index)

    fits = {path: _best_fit(path, by_ending) for path in listed_paths}

    # For each member, the longest ending by which some path names it and no other member.
    best_length: dict[int, int] = defaultdict(int)
    for fit in fits.values():
        if len(fit.members) == 1:
            [index] = fit.members
            best_length[index] = max(best_length[index], fit.length)

    assigned = {}
    for path, fit in fits.items():
        assigned[path] = [index for index in fit.members[:_MAX_CANDIDATES] if best_length[index] <= fit.length]
    return assigned


def _best_fit(path: str, by_ending: dict[tuple[str, ...], list[int]]) -> _Fit:
    for ending in _endings(path):
        if ending in by_ending:
            return _Fit(len(ending), by_ending[ending])
    return _Fit(0, [])


def _endings(path: str) -> list[tuple[str, ...]]:
    """List a path's endings, the longest first. For `a/b.png` they are `(a, b.png)` and `(b.png,)`."""
    parts = parts_of(path)[-_MAX_ENDING_PARTS:]
    return [tuple(parts[start:]) for start in range(len(parts))]


def _all_records(members: Sequence[Member], skipped: list[str]) -> Iterator[Record]:
    """Yield the records of every table that is a list of outputs, the shallowest file first."""
    tables = [member for member in members if member.path.lower().endswith(LIST_SUFFIXES)]
    tables = [member for member in tables if not is_hidden(member.path) and not is_record_file(member.path)]
    tables.sort(key=lambda member: member.path.count("/"))

    tally = Tally(ON_A_SITE)
    bytes_left = MAX_LIST_BYTES
    for member in tables[:_MAX_LISTS]:
        data = _read_if_list(member, bytes_left)
        if data is None:
            continue

        bytes_left -= len(data)
        if bytes_left < 0:
            raise RefusalError(f"{member.path} takes the lists of outputs over {MAX_LIST_BYTES // 10**6} MB.")
        yield from read_records(member.path, data, skipped, tally)


def _read_if_list(member: Member, max_bytes: int) -> bytes | None:
    """Read a table to its end or until it is over `max_bytes`. Return None if its start has no column of outputs."""
    column = b"edited_result_path" if member.path.lower().endswith(".csv") else b'"edit_path"'
    try:
        with member.open() as stream:
            start = stream.read(2**16)
            if column not in start.replace(b"\0", b"").lower():  # Without zero bytes, UTF-16 reads like ASCII.
                return None
            return start + stream.read(max_bytes)
    except UnreadableError as error:
        raise RefusalError(f"{member.path} {error}.") from error
