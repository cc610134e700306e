"""What visitors get of a benchmark's cases. Pages, the API and the download all ask here."""

from typing import Any

from benchmarks.models import Benchmark, Case, Version
from benchmarks.protocols.base import Protocol
from benchmarks.protocols.details import ROLES, TARGET


def is_public_column(column: str, benchmark: Benchmark, protocol: Protocol) -> bool:
    """Whether visitors get an extra column of the cases.

    The protocol's own fields, such as captions, are public if the instructions are. Others are if the sources are.
    """
    if column in benchmark.private_columns:
        return False
    if any(field.key == column for field in protocol.fields):
        return benchmark.shows_instructions
    return benchmark.shows_sources


def public_extras(case: Case, benchmark: Benchmark, protocol: Protocol) -> dict[str, Any]:
    return {column: value for column, value in case.extras.items() if is_public_column(column, benchmark, protocol)}


def is_public_picture(role: str, benchmark: Benchmark) -> bool:
    """References and masks are public if the sources are. A target never is."""
    return role != TARGET and benchmark.shows_sources


def shows_reasons(benchmark: Benchmark, protocol: Protocol, case: Case | None = None) -> bool:
    """Whether visitors may read a judge's reasons, which can quote or describe anything that the judge was given."""
    if case and any(role == TARGET for role, _ in case.pictures):
        return False
    return benchmark.shows_instructions and protocol.keys_told_to_judge.isdisjoint(benchmark.private_columns)


def columns_of(version: Version) -> list[str]:
    """The columns that the version's cases have besides the id, category, language, instruction and source."""
    columns: set[str] = set()
    for extras in version.cases.values_list("extras", flat=True):
        columns.update(extras)
    return sorted(columns)


def roles_of(version: Version) -> list[str]:
    """The roles of the further pictures that the version's cases have."""
    if not version.pictures.exists():
        return []

    roles = {role for pictures in version.cases.values_list("pictures", flat=True) for role, _ in pictures}
    return [role for role in ROLES if role in roles]


def disclosure(version: Version) -> str:
    """Say in whole sentences what the version makes public and what it keeps back."""
    benchmark = version.benchmark
    if benchmark.private:
        return "It is private: only admins and curators see it, and the people who are invited to it."

    is_public = {"instructions": benchmark.shows_instructions, "sources": benchmark.shows_sources}
    for role in roles_of(version):
        is_public[f"{role}s"] = is_public_picture(role, benchmark)
    if hidden_count := version.cases.filter(hidden=True).count():
        is_public[f"outputs and scores of the hidden split ({hidden_count:,} of the cases)"] = False
    for column in columns_of(version):
        is_public[f"the column '{column}'"] = is_public_column(column, benchmark, version.protocol)
    public = ["ids", "categories", *(part for part, shown in is_public.items() if shown)]
    withheld = [part for part, shown in is_public.items() if not shown]

    sentence = f"Public: {', '.join(public)}."
    return f"{sentence} Not public: {', '.join(withheld)}." if withheld else sentence
