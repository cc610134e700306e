"""The output files that a benchmark expects in an upload, as plain data that needs no database."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from editrank.cases.languages import DEFAULT_LANGUAGE
from editrank.cases.layout import ANY_MODEL, output_path
from editrank.media.facts import Facts, Kind


@dataclass(frozen=True)
class Target:
    """One output file that the benchmark expects."""

    #: The caller's own key for the case.
    case: int
    id: str
    #: This is also the file's folder.
    category: str
    #: The ending that tells the files apart, in a case that takes several.
    slot: str = ""
    language: str = DEFAULT_LANGUAGE

    @property
    def stem(self) -> str:
        """The file's name without its extension."""
        return self.id + self.slot


@dataclass(frozen=True)
class Expected:
    """Everything that the check of an upload needs to know about the benchmark."""

    #: They may be in several languages. Files in any other language are counted and left alone.
    targets: Sequence[Target]
    #: The language of a file whose path names none.
    language: str = DEFAULT_LANGUAGE
    kind: Kind = Kind.IMAGE
    #: The names of groups and subcategories. Our layout has no folders for them, but a path may hold them anyway.
    levels: Sequence[str] = ()
    #: The facts of each case's source, by `Target.case`.
    sources: Mapping[int, Facts] = field(default_factory=dict)
    #: Targets that have their output already, so that a file for one is left alone.
    settled: frozenset[Target] = frozenset()
    #: Returns the targets of other benchmarks and languages, by name. It is called only when few files match.
    neighbours: Callable[[], Mapping[str, Sequence[Target]]] = dict
    #: Returns the sketch (a small thumbnail) of a case's source. Without it, copies of the source are not flagged.
    source_sketch: Callable[[int], bytes] | None = None
    #: For an upload that adds to an entry: that model's name, and then the names of the folders that it came in.
    model_names: Sequence[str] = ()
    #: The names that the uploader has given for the models' folders, by which to recognise one that cannot be read.
    model_folders: Sequence[str] = ()

    @property
    def example(self) -> str:
        """The path of one expected file, for messages."""
        first = next(target for target in self.targets if target not in self.settled)
        return output_path(ANY_MODEL, first.category, f"{first.stem}.{self.kind.suffix}")
