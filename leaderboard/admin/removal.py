"""The admin's page that removes a benchmark."""

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from benchmarks.admin.base import page, route
from benchmarks.models import Benchmark
from leaderboard.operations.benchmark_removal import benchmark_contents, remove_benchmark

PERMISSION = "benchmarks.delete_benchmark"


def remove(request: HttpRequest, pk: int) -> HttpResponse:
    """Show all that would go with a benchmark, and remove it once the admin has typed its slug."""
    # After a double click, the second request finds the benchmark gone.
    if request.method == "POST" and not Benchmark.objects.filter(pk=pk).exists():
        return redirect("admin:benchmarks_benchmark_changelist")

    benchmark = get_object_or_404(Benchmark, pk=pk)
    if request.method == "POST":
        typed_slug = request.POST.get("slug", "").strip()
        if typed_slug == benchmark.slug:
            remove_benchmark(benchmark)
            admin.site.get_model_admin(Benchmark).log_deletions(request, [benchmark])  # type: ignore[arg-type]
            messages.success(request, f"Removed {benchmark.slug}. Backups that were made earlier still hold it.")
            return redirect("admin:benchmarks_benchmark_changelist")
        messages.error(request, f"Nothing was removed. Type {benchmark.slug} to confirm.")

    return page(request, "remove", f"Remove {benchmark.name}", benchmark, holdings=benchmark_contents(benchmark))


# Django's admin takes extra routes from a model's admin, and `CaseImportAdmin` serves this one. The admin of
# benchmarks cannot: removing one removes its boards and entries, which the `benchmarks` package must not import.
urlpatterns = [route("remove-benchmark/<int:pk>/", remove, "remove-benchmark", PERMISSION)]
