"""The admin's lists of voters and studies."""

from django.contrib import admin
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest

from benchmarks.admin.base import ReadOnlyAdmin
from leaderboard.votes.models import Study, Voter
from leaderboard.votes.services import voters


@admin.register(Voter)
class VoterAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "user", "answers", "checks", "failed_checks", "favours", "voided", "created_at"]
    list_filter = ["voided", ("favours", admin.EmptyFieldListFilter)]
    list_select_related = ["user"]
    search_fields = ["user__username", "favours"]
    actions = ["void", "restore"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Voter]:
        return Voter.objects.annotate(answers=Count("votes", filter=~Q(votes__answer="")))

    def has_void_permission(self, request: HttpRequest) -> bool:
        """Django calls this for actions that ask for the permission "void"."""
        return request.user.has_perm("votes.change_voter")

    @admin.display(ordering="answers")
    def answers(self, voter: Voter) -> int:
        return int(voter.answers)  # type: ignore[attr-defined]

    @admin.action(description="Void the selected voters, and count again", permissions=["void"])
    def void(self, request: HttpRequest, chosen: QuerySet[Voter]) -> None:
        self._set_voided(request, chosen, voided=True)

    @admin.action(description="Let the selected voters count again", permissions=["void"])
    def restore(self, request: HttpRequest, chosen: QuerySet[Voter]) -> None:
        self._set_voided(request, chosen, voided=False)

    def _set_voided(self, request: HttpRequest, chosen: QuerySet[Voter], *, voided: bool) -> None:
        for voter in chosen:
            self.log_change(request, voter, "Voided." if voided else "No longer voided.")
        count = voters.set_voided(chosen, voided=voided)
        self.message_user(request, f"Voters changed: {count}. The ranks follow with the next count.")


@admin.register(Study)
class StudyAdmin(ReadOnlyAdmin):
    list_display = ["name", "board", "owner", "kind", "is_open", "expires_at", "created_at"]
    exclude = ["key"]
    view_on_site = False  # Only its owner has its page.
