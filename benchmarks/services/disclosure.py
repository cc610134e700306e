"""What visitors get of a benchmark's cases. Pages, the API and the download all ask here."""

from typing import Any

from benchmarks.models import Benchmark, Case, Version
from editrank.protocols import all_protocols, built_in_protocols
from editrank.protocols.base import Protocol
from editrank.protocols.details import ROLES, TARGET


def public_columns(benchmark: Benchmark, protocol: Protocol) -> set[str]:
    """The extra columns of the cases that visitors get. Any other could hold the right answer."""
    if not benchmark.shows_instructions:
        return set()

    listed = {*benchmark.public_columns, *_fields_of_the_task(protocol)}
    return listed - set(benchmark.private_columns)


def _fields_of_the_task(protocol: Protocol) -> set[str]:
    """The protocol's fields that need not be listed: routes, subsets, checklists, and those of published protocols."""
    published = list(built_in_protocols().values())
    if protocol.key in all_protocols():
        published.append(all_protocols()[protocol.key])
    published_keys = {field.key for other in published for field in other.fields}

    keys = {field.key for _, field in protocol.routes}
    keys.update(field.key for field in protocol.subsets)
    keys.update(field.key for field in protocol.fields if field.kind == "checklist" or field.key in published_keys)
    return keys


def public_extras(case: Case, benchmark: Benchmark, protocol: Protocol) -> dict[str, Any]:
    columns = public_columns(benchmark, protocol)
    return {column: value for column, value in case.extras.items() if column in columns}


def is_public_picture(role: str, benchmark: Benchmark) -> bool:
    """References and masks are public if the sources are. A target never is."""
    return role != TARGET and benchmark.shows_sources


def shows_reasons(benchmark: Benchmark, protocol: Protocol, case: Case) -> bool:
    """Whether visitors may read a judge's reasons, which can quote or describe anything that the judge was given."""
    if any(role == TARGET for role, _ in case.pictures):
        return False

    told_columns = protocol.keys_told_to_judge & case.extras.keys()
    return benchmark.shows_instructions and told_columns <= public_columns(benchmark, protocol)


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
    shown_columns = public_columns(benchmark, version.protocol)
    columns = columns_of(version)
    for column in columns:
        is_public[f"the column '{column}'"] = column in shown_columns
    if version.protocol.keys_told_to_judge.intersection(columns) - shown_columns:
        is_public["the judge's reasons"] = False
    public = ["ids", "categories", *(part for part, shown in is_public.items() if shown)]
    withheld = [part for part, shown in is_public.items() if not shown]

    sentence = f"Public: {', '.join(public)}."
    return f"{sentence} Not public: {', '.join(withheld)}." if withheld else sentence
