"""Who may do what. `docs/roles.md` has the same table for readers, and a test holds the two together.

A role is always a role towards one entry, model or benchmark, so it gives nothing on any other. This file says who
may act. Whether it is too late to act is up to `challenges/rules.py`, and who may look is up to `visible_to`.
"""

from dataclasses import dataclass
from enum import StrEnum, auto

from django.contrib.auth.models import AnonymousUser

from benchmarks.models import Benchmark
from editrank.errors import RefusalError
from leaderboard.models import Challenge, Editor, Submission, User
from leaderboard.models.submissions import MODERATE

Person = User | AnonymousUser
Subject = Submission | Editor | Benchmark


class Role(StrEnum):
    #: Owns the model, or has sent this entry of their team's model.
    OWNER = "an owner"
    #: Owns a model that an organiser ran. They are also the owner of what they send under its name.
    CLAIMANT = "its claimant"
    TEAM_MATE = "its team"
    ORGANISER = "an organiser"
    ADMIN = "an admin"


class Action(StrEnum):
    DESCRIBE = auto()
    PUBLISH = auto()
    WITHDRAW = auto()
    SHARE = auto()
    ADD_OUTPUTS = auto()
    TAKE_BACK = auto()
    CANCEL = auto()
    RETRY = auto()
    DELETE = auto()
    DECIDE = auto()
    OVERRULE_ADMIN = auto()
    RENAME = auto()
    CHANGE_OWNERS = auto()
    ADD_BASELINES = auto()
    CHANGE_PEOPLE = auto()
    GIVE_SECOND_JUDGE = auto()
    REMOVE_BENCHMARK = auto()


class NotAllowedError(RefusalError):
    """The person lacks the role for an action."""


Table = dict[Action, list[Role]]

#: For an entry that a model's owner sent.
_ENTRY: Table = {
    Action.DESCRIBE: [Role.OWNER],
    Action.PUBLISH: [Role.OWNER],
    Action.WITHDRAW: [Role.OWNER],
    Action.SHARE: [Role.OWNER],
    Action.ADD_OUTPUTS: [Role.OWNER, Role.TEAM_MATE],
    Action.TAKE_BACK: [Role.OWNER],
    Action.CANCEL: [Role.OWNER, Role.TEAM_MATE, Role.ORGANISER, Role.ADMIN],
    Action.RETRY: [Role.OWNER, Role.TEAM_MATE, Role.ORGANISER, Role.ADMIN],
    Action.DELETE: [Role.OWNER, Role.ADMIN],
    Action.DECIDE: [Role.ORGANISER, Role.ADMIN],
    Action.OVERRULE_ADMIN: [Role.ADMIN],
}
#: For an entry that is marked as run by the organiser. Its claimant has no say in its outputs.
_BASELINE: Table = {
    Action.DESCRIBE: [Role.CLAIMANT, Role.ORGANISER],
    Action.ADD_OUTPUTS: [Role.ORGANISER, Role.ADMIN],
    Action.TAKE_BACK: [Role.ORGANISER, Role.ADMIN],
    Action.CANCEL: [Role.ORGANISER, Role.ADMIN],
    Action.RETRY: [Role.ORGANISER, Role.ADMIN],
    Action.DELETE: [Role.ORGANISER, Role.ADMIN],
    Action.DECIDE: [Role.ORGANISER, Role.ADMIN],
    Action.OVERRULE_ADMIN: [Role.ADMIN],
}
#: For the copy of an entry in a challenge's final results, before and after they are revealed.
_FINALIST: Table = {
    Action.RETRY: [Role.ORGANISER, Role.ADMIN],
    Action.DELETE: [Role.ADMIN],
    Action.DECIDE: [Role.ORGANISER, Role.ADMIN],
    Action.OVERRULE_ADMIN: [Role.ADMIN],
}
_REVEALED: Table = {
    Action.DELETE: [Role.ADMIN],
    Action.DECIDE: [Role.ADMIN],
    Action.OVERRULE_ADMIN: [Role.ADMIN],
}
_MODEL: Table = {
    Action.RENAME: [Role.OWNER],
    Action.CHANGE_OWNERS: [Role.OWNER, Role.CLAIMANT],
}
#: An organiser may do these on their own benchmark, and an admin with the permission on any.
BENCHMARK_PERMISSIONS = {
    Action.ADD_BASELINES: "leaderboard.add_submission",
    Action.CHANGE_PEOPLE: "benchmarks.change_membership",
    Action.GIVE_SECOND_JUDGE: "leaderboard.change_board",
    Action.REMOVE_BENCHMARK: "benchmarks.delete_benchmark",
}


@dataclass(frozen=True)
class Rights:
    """What one person may do with one submission that they can see, and with its model."""

    roles: frozenset[Role] = frozenset()
    allows: frozenset[Action] = frozenset()
    is_public: bool = False

    @property
    def owns(self) -> bool:
        return Role.OWNER in self.roles

    @property
    def manages(self) -> bool:
        return bool(self.roles)

    @property
    def sees_details(self) -> bool:
        """Whether they see its links and history. A reviewer does not, since those can tell who the owner is."""
        return self.manages or self.is_public


def rights_over(submission: Submission, user: Person) -> Rights:
    owns_model = user.is_authenticated and user in submission.editor.owners.all()

    roles = set()
    if owns_model:
        roles.add(Role.CLAIMANT if submission.by_organiser else Role.OWNER)
    if submission.team and submission.team.members.filter(user=user.pk or 0).exists():
        roles.add(Role.OWNER if submission.uploader_id == user.pk else Role.TEAM_MATE)
    if Submission.objects.overseen_by(user).filter(pk=submission.pk).exists():
        roles.add(Role.ORGANISER)
    if user.has_perm(MODERATE):
        roles.add(Role.ADMIN)

    allows = _allowed(_table_for(submission), roles)
    if owns_model:
        allows |= _allowed_to_owners(submission.editor)
    return Rights(frozenset(roles), frozenset(allows), is_public=submission.visibility == "published")


def may(user: Person, action: Action, subject: Subject) -> bool:
    if isinstance(subject, Submission):
        return action in rights_over(subject, user).allows
    if isinstance(subject, Editor):
        return subject.owners.filter(pk=user.pk or 0).exists() and action in _allowed_to_owners(subject)

    if user.has_perm(BENCHMARK_PERMISSIONS[action]):
        return True
    if action == Action.REMOVE_BENCHMARK and not subject.private:
        return False
    return subject.is_organised_by(user)


def require(user: Person, action: Action, subject: Subject) -> None:
    if not may(user, action, subject):
        raise NotAllowedError(_refusal(action, subject))


def _refusal(action: Action, subject: Subject) -> str:
    """Tell someone who may not do this who can."""
    if isinstance(subject, Benchmark):
        if action == Action.REMOVE_BENCHMARK and not subject.private:
            return f"{subject} is public, so only an admin can remove it."
        return f"Only an organiser of {subject} can do that."

    if isinstance(subject, Submission) and action in _ENTRY:
        return _refusal_for_entry(action, subject)

    editor = subject.editor if isinstance(subject, Submission) else subject
    if action == Action.RENAME and editor.benchmark_id:
        return f"The organiser ran {editor}, so it keeps its name."
    return f"Only an owner of {editor} can do that."


def _refusal_for_entry(action: Action, submission: Submission) -> str:
    roles = _table_for(submission).get(action)
    advice = f"Only {' or '.join(roles)} can do that." if roles else "Nobody can do that."

    if submission.version.benchmark.sealed:
        return f"This entry is part of a challenge's final results. {advice}"
    if submission.by_organiser and action == Action.WITHDRAW:
        return "The organiser ran this entry. Publish one of your own, and it takes this one's place."
    return f"The organiser ran this entry. {advice}" if submission.by_organiser else advice


def _table_for(submission: Submission) -> Table:
    benchmark = submission.version.benchmark
    if benchmark.sealed:
        return _REVEALED if Challenge.objects.filter(final=benchmark).exclude(revealed_at=None).exists() else _FINALIST
    return _BASELINE if submission.by_organiser else _ENTRY


def _allowed_to_owners(editor: Editor) -> set[Action]:
    return _allowed(_MODEL, {Role.CLAIMANT if editor.benchmark_id else Role.OWNER})


def _allowed(table: Table, roles: set[Role]) -> set[Action]:
    return {action for action, allowed_roles in table.items() if roles.intersection(allowed_roles)}
