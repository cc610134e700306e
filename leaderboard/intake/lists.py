"""UniEditBench's way to submit: a JSON list whose records each name a model, a case's id and an `edit_path`.

Nothing else in a record is believed. Its paths are those of another machine, so they are matched by their ends.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from benchmarks.errors import RefusalError
from benchmarks.importers.tables import parse_rows
from benchmarks.media.decode import UnreadableError
from benchmarks.media.facts import Kind
from leaderboard.intake.members import Member, normalise_path
from leaderboard.intake.paths import is_hidden, is_ignored_file, parts_of

#: Of all the JSON files in an upload together.
MAX_LIST_BYTES = 50_000_000
_MOST_LISTS = 100
_LONGEST_END = 8


@dataclass(frozen=True)
class Record:
    model: str
    id: str
    category: str
    edit_path: str
    source_path: str


@dataclass
class Listing:
    #: Each record, with the members that fit its path best. Only a single one is an answer.
    claims: list[tuple[Record, list[int]]] = field(default_factory=list)
    #: Members that the lists name as sources, or as outputs of the other medium.
    others: set[int] = field(default_factory=set)


def read_records(name: str, data: bytes) -> Iterator[Record]:
    for _, row in parse_rows(name, data, ()):
        if isinstance(row.get("edit_path"), str) and "id" in row:
            texts = (row.get(key) for key in ("edit_model", "id", "edit_type", "edit_path", "path"))
            yield Record(*(normalise_path(str("" if text is None else text))[:1000].strip() for text in texts))


def read_listing(members: Sequence[Member], kind: Kind) -> Listing:
    """Empty unless a list names at least one file that is there."""
    records = list(dict.fromkeys(_all_records(members)))
    ends: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, member in enumerate(members if records else ()):
        if not is_ignored_file(member.path):
            for end in _ends(member.path):
                ends[end].append(index)
    fits = {
        path: next(((len(end), ends[end]) for end in _ends(path) if end in ends), (0, []))
        for record in records
        for path in (record.edit_path, record.source_path)
    }
    # A file goes to the path that fits it best, so a missing output never takes another's file or a source.
    best: dict[int, int] = defaultdict(int)
    for length, found in fits.values():
        if len(found) == 1:
            best[found[0]] = max(best[found[0]], length)
    files = {path: [one for one in found[:20] if best[one] <= length] for path, (length, found) in fits.items()}
    listing = Listing()
    for record in records:
        ours = not record.source_path or record.source_path.lower().endswith(".mp4") == (kind == Kind.VIDEO)
        if ours:
            listing.claims.append((record, files[record.edit_path]))
        listing.others.update(files[record.source_path], () if ours else files[record.edit_path])
    return listing if any(found for _, found in listing.claims) else Listing()


def _ends(path: str) -> list[tuple[str, ...]]:
    """The longest first."""
    parts = parts_of(path)[-_LONGEST_END:]
    return [tuple(parts[start:]) for start in range(len(parts))]


def _all_records(members: Sequence[Member]) -> Iterator[Record]:
    lists = [one for one in members if one.path.lower().endswith((".json", ".jsonl")) and not is_hidden(one.path)]
    left = MAX_LIST_BYTES
    for member in sorted(lists, key=lambda one: one.path.count("/"))[:_MOST_LISTS]:
        try:
            with member.open() as stream:
                data = stream.read(2**16)
                if b'"edit_path"' not in data.replace(b"\0", b"").lower():
                    continue
                while len(data) <= left and (more := stream.read(2**20)):
                    data += more
        except UnreadableError as error:
            raise RefusalError(f"{member.path} {error}.") from error
        if (left := left - len(data)) < 0:
            raise RefusalError(f"{member.path} takes the lists of outputs over {MAX_LIST_BYTES // 10**6} MB.")
        yield from read_records(member.path, data)
