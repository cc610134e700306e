"""What a benchmark expects of an upload."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from benchmarks.languages import DEFAULT_LANGUAGE
from benchmarks.media.facts import Facts, Kind


@dataclass(frozen=True)
class Target:
    """One output file that the benchmark expects."""

    #: The caller's own key for the case.
    case: int
    id: str
    #: Its folder.
    category: str
    slot: str = ""
    language: str = DEFAULT_LANGUAGE

    @property
    def stem(self) -> str:
        return self.id + self.slot


@dataclass(frozen=True)
class Expected:
    #: In one language or several. Files in any other are counted and left alone.
    targets: Sequence[Target]
    #: That of a file whose path names none.
    language: str = DEFAULT_LANGUAGE
    kind: Kind = Kind.IMAGE
    #: Groups and subcategories. They are no folders of ours, and a path may hold them anyway.
    levels: Sequence[str] = ()
    #: By case.
    sources: Mapping[int, Facts] = field(default_factory=dict)
    #: Targets that have their output already, so that a file for one is left alone.
    settled: frozenset[Target] = frozenset()
    #: The targets of other benchmarks and languages, by their names. It is called only when little matches.
    neighbours: Callable[[], Mapping[str, Sequence[Target]]] = dict
    #: The sketch of a case's source. Without it, copies of the source are not flagged.
    source_sketch: Callable[[int], bytes] | None = None
    #: For an upload that adds to an entry: that model's name, and then the names of the folders that it came in.
    model_names: Sequence[str] = ()

    @property
    def example(self) -> str:
        first = next(target for target in self.targets if target not in self.settled)
        return f"outputs/<MODEL>/images/{first.category}/{first.stem}.{self.kind.suffix}"
