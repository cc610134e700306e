"""Finding the parts of a protocol that no case uses, and the pictures that no question sees. Both are often typos."""

from benchmarks.models import Case, Version
from benchmarks.protocols import all_protocols
from benchmarks.text import fold_name


def unused_parts(version: Version) -> list[str]:
    """Return a sentence for each finding."""
    protocol = version.protocol
    cases = list(version.all_cases())
    if not cases:
        return []

    asked_keys: set[str] = set()
    present_roles: set[str] = set()
    seen_roles: set[str] = set()
    for case in cases:
        present_roles |= case.details.roles
        for question in protocol.questions_for(case.extras, case.details):
            asked_keys.add(question.key)
            seen_roles.update(question.shown_roles)

    findings = [f"No question of the protocol sees the cases' {role}s." for role in sorted(present_roles - seen_roles)]
    # A registered protocol serves many benchmarks, and each of them may lack some of its fields.
    if protocol.key not in all_protocols():
        findings += _unused_by_cases(version, cases, asked_keys)
    return findings


def _unused_by_cases(version: Version, cases: list[Case], asked_keys: set[str]) -> list[str]:
    categories = {fold_name(category.key) for category in version.categories.all()}
    columns = {column for case in cases for column in case.extras}

    findings = []
    for question in version.protocol.questions:
        label = question.reported[0].label
        if question.key not in asked_keys:
            findings.append(f"{label} applies to no case. Check its 'categories', 'needs' or 'checklist'.")
        for category in question.categories:
            if fold_name(category) not in categories:
                findings.append(f"{label} names the category '{category}', which no case has.")
        for field in question.quotes:
            if field.key not in columns:
                findings.append(f"{label} reads the column '{field.key}', which no case has.")
    return findings
