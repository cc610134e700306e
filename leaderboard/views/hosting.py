"""Starting a benchmark of one's own, and answering an invitation."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from benchmarks.flash import showing_refusals
from benchmarks.models import Benchmark
from editrank.errors import RefusalError
from leaderboard.accounts import hosting, invitations
from leaderboard.forms.challenges import HostForm
from leaderboard.models import Invitation
from leaderboard.views.common import posted_data, signed_in_user


def host(request: HttpRequest) -> HttpResponse:
    """Explain hosting, and start a benchmark for someone who may."""
    form = HostForm(posted_data(request)) if hosting.may_host(request.user) else None
    if form and form.is_valid():
        try:
            hosting.host_benchmark(form.instance, signed_in_user(request))
        except RefusalError as error:
            form.add_error(None, str(error))
        else:
            return redirect("admin:curate", form.instance.pk)

    context = {"form": form, "hosted": Benchmark.objects.organised_by(request.user).filter(final_of=None)}
    return render(request, "benchmarks/host.html", context)


@login_required
def invitation(request: HttpRequest, key: str) -> HttpResponse:
    """Show an invitation that names the user, or a link for guests. A POST accepts or declines it."""
    user = signed_in_user(request)
    invitation = get_object_or_404(Invitation.objects.open().filter(Q(user=user) | Q(user=None)), key=key)
    if request.method != "POST":
        return render(request, "benchmarks/invitation.html", {"invitation": invitation})

    if "decline" in request.POST:
        invitations.decline(invitation, user)
        return redirect("my-uploads")

    with showing_refusals(request):
        invitations.accept(invitation, user)
        messages.info(request, f"You are now {invitation}.")
        return _first_page(invitation)
    return redirect("my-uploads")


def _first_page(accepted: Invitation) -> HttpResponse:
    benchmark = accepted.benchmark
    if benchmark is None:
        return redirect("my-uploads")
    if accepted.role == Invitation.Role.ORGANISER:
        return redirect("admin:curate", benchmark.pk)
    return redirect("leaderboard", benchmark.slug) if benchmark.latest_version() else redirect("leaderboards")
