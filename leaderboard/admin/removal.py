"""The page that removes a benchmark."""

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from benchmarks.admin.base import page
from benchmarks.models import Benchmark
from leaderboard.operations.benchmark_removal import benchmark_contents, remove_benchmark

PERMISSION = "benchmarks.delete_benchmark"


def remove(request: HttpRequest, pk: int) -> HttpResponse:
    if request.method == "POST" and not Benchmark.objects.filter(pk=pk).exists():  # a second click
        return redirect("admin:benchmarks_benchmark_changelist")

    benchmark = get_object_or_404(Benchmark, pk=pk)
    if request.method == "POST":
        if request.POST.get("slug", "").strip() == benchmark.slug:
            remove_benchmark(benchmark)
            admin.site.get_model_admin(Benchmark).log_deletions(request, [benchmark])  # type: ignore[arg-type]
            messages.success(request, f"Removed {benchmark.slug}. Backups that were made earlier still hold it.")
            return redirect("admin:benchmarks_benchmark_changelist")
        messages.error(request, f"Nothing was removed. Type {benchmark.slug} to confirm.")
    return page(request, "remove", f"Remove {benchmark.name}", benchmark, holdings=benchmark_contents(benchmark))
