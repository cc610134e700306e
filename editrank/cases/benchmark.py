"""A benchmark's cases in memory, and ways to take a part of them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from PIL import Image

from editrank.cases.layout import output_path
from editrank.cases.records import readable_name
from editrank.errors import InputError
from editrank.hashing import digest
from editrank.media.inputs import Media
from editrank.protocols.base import MASK, NO_DETAILS, REFERENCE, TARGET, CaseDetails, Protocol
from editrank.text import fold_name


@dataclass(frozen=True, eq=False)
class Case:
    """One editing task: a source and an instruction."""

    id: str
    #: This is also the folder of its output.
    category: str
    instruction: str
    #: Its other columns, such as captions.
    fields: Mapping[str, object] = field(repr=False)
    #: The smallest category that it is counted in, and the one above that, if any.
    leaf: str = field(repr=False)
    parent: str = field(repr=False)
    #: What follows the id in the name of each of its outputs.
    slots: tuple[str, ...] = field(repr=False)
    find_source: Callable[[], Media] = field(repr=False)
    #: Its categories and turns, and for each further picture the function that reads it.
    details: CaseDetails[Callable[[], Media]] = field(default=NO_DETAILS, repr=False)
    #: It is in the hidden split of a challenge. A site's board leaves it out, and an upload needs its output.
    hidden: bool = field(default=False, repr=False)

    @cached_property
    def source(self) -> Media:
        return self.find_source()

    @property
    def image(self) -> Image.Image:
        """The source as the judge sees it: upright and in RGB. For a video, this is its first frame."""
        return self.source.load()

    @cached_property
    def media(self) -> CaseDetails[Media]:
        """Its details, with the further pictures ready for a judge."""
        return self.details.converted(lambda find: find())

    @property
    def turns(self) -> tuple[str, ...]:
        """The instruction of each turn. It is empty for a case of one turn."""
        return self.details.turns

    @property
    def references(self) -> list[Image.Image]:
        return [reference.load() for reference in self.media.pictures_of(REFERENCE)]

    @property
    def mask(self) -> Image.Image | None:
        """White marks the area that may change. It has the size of `image`."""
        masks = self.media.pictures_of(MASK)
        if not masks:
            return None
        return masks[0].load().convert("L").resize(self.image.size, Image.Resampling.NEAREST)

    @property
    def name(self) -> str:
        """Its category and id, which together tell it from the benchmark's other cases."""
        return f"{self.category}/{self.id}"


@dataclass(frozen=True, eq=False, repr=False)
class Benchmark:
    """A benchmark's cases in one language, or a part of them. Get one from `load_benchmark`."""

    #: Its slug, which is also its name on a site.
    name: str
    protocol: Protocol
    language: str
    cases: Sequence[Case]
    #: The cases of the whole benchmark in this language, of which `cases` may be a part.
    all_cases: Sequence[Case]
    #: Gives the hash of the whole benchmark, as a site would compute it. That reads every source once.
    find_digest: Callable[[], str]
    #: The score that its models are ranked by: "overall" or "strict".
    headline: str = "overall"
    #: Whether its outputs need a folder for their language, as in all but a benchmark's first.
    has_language_folder: bool = False
    #: How many cases `without_hidden` has left out.
    hidden_count: int = 0
    #: Its name for readers, such as "GEdit-Bench". It is `name` unless one is given.
    title: str = ""
    #: The categories' names for readers, by key, in the order in which its paper or its site lists them.
    category_names: Mapping[str, str] = field(default_factory=dict)
    #: The known benchmark of which `all_cases` are exactly the published cases, such as "imgedit". Otherwise empty.
    published_as: str = ""
    #: The address of its data set, if it has one.
    url: str = ""
    #: Whether it was read from a plain folder of photographs, which may gain and lose some between two runs.
    is_photographs: bool = False
    #: The instructions that every photograph of such a folder gets. It is empty if each has its own.
    instructions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", self.title or self.name)

    def __repr__(self) -> str:
        return f"<Benchmark {self.name} ({self.language}), {self.size_in_words}>"

    def __len__(self) -> int:
        return len(self.cases)

    def __iter__(self) -> Iterator[Case]:
        return iter(self.cases)

    def __getitem__(self, index: int) -> Case:
        return self.cases[index]

    @property
    def is_whole(self) -> bool:
        """Whether no case was left out, other than for being hidden."""
        return len(self.cases) + self.hidden_count == len(self.all_cases)

    @property
    def is_as_published(self) -> bool:
        """Whether these are all the cases of a known benchmark, and no others."""
        return bool(self.published_as) and len(self.cases) == len(self.all_cases)

    @property
    def has_references(self) -> bool:
        return any(REFERENCE in case.details.roles for case in self.cases)

    @property
    def has_masks(self) -> bool:
        return any(MASK in case.details.roles for case in self.cases)

    @property
    def size_in_words(self) -> str:
        """Such as "58 cases", "16 of 58 cases" for a part, or "50 cases, without 8 hidden"."""
        size = f"{len(self.cases):,}" if self.is_whole else f"{len(self.cases):,} of {len(self.all_cases):,}"
        hidden = f", without {self.hidden_count:,} hidden" if self.hidden_count else ""
        return f"{size} cases{hidden}"

    @property
    def categories(self) -> list[str]:
        """The keys of its categories, in the order of `category_names`, with each parent before its children."""
        positions = {key: position for position, key in enumerate(self.category_names)}
        children: dict[str, dict[str, None]] = {}
        for case in sorted(self.cases, key=lambda case: positions.get(case.leaf, len(positions))):
            children.setdefault(case.parent or case.leaf, {})[case.leaf] = None

        keys: list[str] = []
        for parent, leaves in children.items():
            keys += [parent, *(leaf for leaf in leaves if leaf != parent)]
        return keys

    @property
    def top_categories(self) -> list[str]:
        """Those of `categories` that have no parent."""
        children = {case.leaf for case in self.cases if case.parent}
        return [key for key in self.categories if key not in children]

    def category_name(self, key: str) -> str:
        """A category's name for readers, such as "Hybrid" for ImgEdit's `compose`."""
        return readable_name(key, self.category_names)

    def inputs_digest(self) -> str:
        """Hash all that a model is given of the whole benchmark. A rubric, a target or a caption does not count."""
        inputs = []
        for case in self.all_cases:
            instructions = [self.instruction_of(case, slot) for slot in case.slots]
            pictures = [picture.sha256 for role, picture in case.media.pictures if role != TARGET]
            inputs.append((case.name, instructions, case.source.sha256, pictures))
        return digest(sorted(inputs))

    def photograph_digests(self) -> dict[str, str]:
        """For a folder of photographs, hash what a model is given of each case, by its name. Otherwise it is empty."""
        if not self.is_photographs:
            return {}
        return {case.name: digest([case.instruction, case.source.sha256])[:16] for case in self.all_cases}

    def can_be_scored_under(self, protocol: Protocol) -> bool:
        """Whether another protocol takes the same medium, and as many outputs for each case."""
        has_same_outputs = all(tuple(protocol.slots(case.fields, case.details)) == case.slots for case in self.cases)
        return protocol.medium == self.protocol.medium and has_same_outputs

    def select(self, *categories: str) -> "Benchmark":
        """Keep only the cases of these categories."""
        if not categories:
            raise InputError(f"Name at least one category. {self.name} has: {', '.join(self.categories)}.")

        known = {fold_name(key) for key in self.categories}
        wanted = {fold_name(category) for category in categories}
        for category in categories:
            if fold_name(category) not in known:
                raise InputError(f"{self.name} has no category '{category}'. It has: {', '.join(self.categories)}.")

        cases = [case for case in self.cases if {fold_name(case.leaf), fold_name(case.parent)} & wanted]
        return replace(self, cases=cases)

    def sample(self, limit: int) -> "Benchmark":
        """Keep `limit` cases: one of each category, and the rest in proportion to the categories' sizes.

        The sample is the same on every call, and a larger one contains every smaller one. Hidden cases come last.
        """
        if not isinstance(limit, int) or limit < 1:
            raise InputError(f"The limit must be a whole number above 0, not {limit!r}.")

        sizes = Counter((case.leaf, case.hidden) for case in self.cases)
        shuffled = sorted(self.cases, key=lambda case: digest(case.name))

        # A case's turn comes at the share of its category that is taken before it.
        taken: Counter[tuple[str, bool]] = Counter()
        turns = {}
        for case in shuffled:
            group = (case.leaf, case.hidden)
            turns[case] = (case.hidden, taken[group] / sizes[group], -sizes[group])
            taken[group] += 1

        chosen = set(sorted(shuffled, key=turns.__getitem__)[:limit])
        return replace(self, cases=[case for case in self.cases if case in chosen])

    def part(self, categories: Sequence[str] = (), limit: int | None = None) -> "Benchmark":
        """Apply `select` and then `sample`, where they are asked for."""
        selected = self.select(*categories) if categories else self
        return selected if limit is None else selected.sample(limit)

    def without_hidden(self) -> "Benchmark":
        """The cases that a board scores. A challenge's hidden cases need outputs, but count in no total."""
        cases = [case for case in self.cases if not case.hidden]
        if not cases:
            raise InputError(f"All of these cases of {self.name} are hidden, so none can be scored.")
        return replace(self, cases=cases, hidden_count=self.hidden_count + len(self.cases) - len(cases))

    def instruction_of(self, case: Case, slot: str) -> str:
        """A case with two routes or several turns has an instruction for each of its outputs."""
        if case.turns:
            return case.turns[case.slots.index(slot)]

        route_field = dict(self.protocol.routes).get(slot)
        return str(case.fields[route_field.key]) if route_field else case.instruction

    def output_path(self, model: str, case: Case, slot: str, suffix: str) -> str:
        """Where one output lies in the upload layout."""
        language_folder = self.language if self.has_language_folder else ""
        return output_path(model, case.category, f"{case.id}{slot}.{suffix}", language_folder)
