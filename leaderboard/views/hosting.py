"""Starting a benchmark of one's own, and accepting an invitation to a private one."""

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from benchmarks.errors import RefusalError
from benchmarks.models import Benchmark
from leaderboard.accounts import hosting
from leaderboard.forms.challenges import HostForm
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
    benchmark = hosting.invited_benchmark(key)
    if benchmark is None:
        raise Http404

    if request.method == "POST":
        hosting.accept_invitation(benchmark, signed_in_user(request))
        return redirect("leaderboard", benchmark.slug) if benchmark.latest_version() else redirect("leaderboards")
    return render(request, "benchmarks/invitation.html", {"benchmark": benchmark})
