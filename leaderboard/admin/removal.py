"""The admin's page that removes a benchmark."""

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from benchmarks.admin.base import page
from benchmarks.flash import showing_refusals
from benchmarks.models import Benchmark
from editrank.errors import RefusalError
from leaderboard.accounts import rights
from leaderboard.operations.benchmark_removal import PERMISSION, benchmark_contents, remove_as, why_kept
from leaderboard.views.common import signed_in_user


def remove(request: HttpRequest, pk: int) -> HttpResponse:
    """After a double click, the second request finds the benchmark gone, and its organiser may be none any more."""
    if request.method == "POST" and not Benchmark.objects.filter(pk=pk).exists():
        return _after_removal(request)
    return admin.site.admin_view(_confirm_removal)(request, pk)


def _confirm_removal(request: HttpRequest, pk: int) -> HttpResponse:
    """Show all that would go with a benchmark, and remove it once the user has typed its slug."""
    benchmark = get_object_or_404(Benchmark, pk=pk)
    user = signed_in_user(request)
    if not rights.may(user, rights.Action.REMOVE_BENCHMARK, benchmark):
        raise PermissionDenied

    if request.method == "POST":
        with showing_refusals(request):
            if request.POST.get("slug", "").strip() != benchmark.slug:
                raise RefusalError(f"Nothing was removed. Type {benchmark.slug} to confirm.")

            remove_as(benchmark, user)
            if user.has_perm(PERMISSION):
                admin.site.get_model_admin(Benchmark).log_deletions(request, [benchmark])  # type: ignore[arg-type]
            messages.success(request, f"Removed {benchmark.slug}. Backups that were made earlier still hold it.")
            return _after_removal(request)

    context = {"holdings": benchmark_contents(benchmark), "why_kept": why_kept(benchmark, user)}
    return page(request, "remove", f"Remove {benchmark.name}", benchmark, **context)


def _after_removal(request: HttpRequest) -> HttpResponse:
    return redirect("admin:benchmarks_benchmark_changelist" if request.user.is_staff else "/")
