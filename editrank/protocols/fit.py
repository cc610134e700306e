"""Finding the parts of a protocol that no case uses, and the pictures that no question sees. Both are often typos."""

from collections.abc import Mapping, Sequence
from typing import Any

from editrank.protocols import all_protocols
from editrank.protocols.base import Protocol
from editrank.protocols.details import CaseDetails
from editrank.text import fold_name

#: Each case's extra columns and its details.
Cases = Sequence[tuple[Mapping[str, object], CaseDetails[Any]]]


def unused_parts(protocol: Protocol, cases: Cases) -> list[str]:
    """Return a sentence for each finding."""
    if not cases:
        return []

    asked_keys: set[str] = set()
    present_roles: set[str] = set()
    seen_roles: set[str] = set()
    for extras, details in cases:
        present_roles |= details.roles
        for question in protocol.questions_for(extras, details):
            asked_keys.add(question.key)
            seen_roles.update(question.shown_roles)

    findings = [f"No question of the protocol sees the cases' {role}s." for role in sorted(present_roles - seen_roles)]
    # A registered protocol's questions serve many benchmarks, and each of them may lack some of their fields.
    has_registered_questions = any(protocol.questions == other.questions for other in all_protocols().values())
    if protocol.key not in all_protocols() and not has_registered_questions:
        findings += _unused_by_cases(protocol, cases, asked_keys)
    return findings


def _unused_by_cases(protocol: Protocol, cases: Cases, asked_keys: set[str]) -> list[str]:
    categories = {fold_name(category) for _, details in cases for category in details.categories}
    columns = {column for extras, _ in cases for column in extras}

    findings = []
    for question in protocol.questions:
        label = question.reported[0].label
        if question.key not in asked_keys:
            findings.append(f"{label} applies to no case. Check its 'categories', 'needs' or 'checklist'.")
        for category in question.categories:
            if fold_name(category) not in categories:
                findings.append(f"{label} names the category '{category}', which no case has.")
        for field in question.reads:
            if field != question.needs and field.key not in columns:
                findings.append(f"{label} reads the column '{field.key}', which no case has.")

    for subset in protocol.subsets:
        if subset.key not in columns:
            findings.append(f"The subset '{subset.key}' has no case. Check the name of its column.")
    return findings
