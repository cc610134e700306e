"""Which of a version's further pictures a judge cannot see. The judges with a fixed prompt take only two."""

from benchmarks.models import Version
from benchmarks.services.disclosure import roles_of
from editrank.judges.base import JudgeUnavailableError
from editrank.protocols.base import REFERENCE
from judging.services.judges import known_judges


def unseen_roles(judge_name: str, version: Version) -> list[str]:
    """The roles of the pictures that the protocol would show this judge, if it could see them."""
    kind = known_judges().get(judge_name)
    if kind is None or kind.sees_pictures:
        return []

    questions = [question for question in version.protocol.questions if not question.metric]
    return [role for role in roles_of(version) if any(role in question.shown_roles for question in questions)]


def lacks_references(judge_name: str, version: Version) -> bool:
    return REFERENCE in unseen_roles(judge_name, version)


def check_sees_references(judge_name: str, version: Version) -> None:
    """Refuse a judge that would not know what the model was asked to do."""
    if lacks_references(judge_name, version):
        able_names = [
            name for name, kind in known_judges().items() if kind.sees_pictures and kind.serves(version.protocol)
        ]
        raise JudgeUnavailableError(
            f"The judge {judge_name} cannot see the reference pictures of {version}. "
            f"These can: {', '.join(sorted(able_names))}."
        )


def blind_spot_notice(judge_name: str, version: Version) -> str:
    """Say which pictures the judge scores without. It is empty if there are none."""
    roles = unseen_roles(judge_name, version)
    if not roles:
        return ""

    pictures = " and ".join(f"{role}s" for role in roles)
    return f"The judge {judge_name} cannot see the cases' {pictures}, and scores without them."
