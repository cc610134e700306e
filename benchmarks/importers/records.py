from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import IO, Any

DEFAULT_LANGUAGE = "en"


@dataclass(frozen=True)
class CaseRecord:
    id: str
    category: str
    instruction: str
    open_source: Callable[[], IO[bytes]]
    #: Names the record's source in messages, such as "cases.csv, line 4: source/7.png".
    origin: str
    language: str = DEFAULT_LANGUAGE
    extras: Mapping[str, Any] = field(default_factory=dict)
