"""The names that a plugin needs to add a judge, a protocol or an importer. None of them loads Django or torch."""

from editrank.cases.records import CaseRecord, Dataset
from editrank.cases.snapshot import Importer, Snapshot
from editrank.errors import RefusalError
from editrank.judges import all_judges, get_judge
from editrank.judges.base import Backend, Failed, JudgeKind, JudgeSpec, JudgeUnavailableError, Options, Request, Scored
from editrank.media.facts import Kind
from editrank.media.inputs import Medium
from editrank.protocols import all_protocols, get_protocol
from editrank.protocols.base import Arithmetic, Dimension, Field, Protocol, Question, Scale

__all__ = [
    "Arithmetic",
    "Backend",
    "CaseRecord",
    "Dataset",
    "Dimension",
    "Failed",
    "Field",
    "Importer",
    "JudgeKind",
    "JudgeSpec",
    "JudgeUnavailableError",
    "Kind",
    "Medium",
    "Options",
    "Protocol",
    "Question",
    "RefusalError",
    "Request",
    "Scale",
    "Scored",
    "Snapshot",
    "all_judges",
    "all_protocols",
    "get_judge",
    "get_protocol",
]
