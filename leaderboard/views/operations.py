"""Routes for a load balancer and for Prometheus."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from leaderboard.operations.metrics import SiteCollector
from leaderboard.operations.status import reachable_services


@never_cache
def health(request: HttpRequest) -> HttpResponse:
    """Say that the web process is running. It checks nothing else."""
    return JsonResponse({"ok": True})


@never_cache
def readiness(request: HttpRequest) -> HttpResponse:
    """Say which of the services that the site needs can be reached. The status is 503 unless all can."""
    services = reachable_services()
    is_ready = all(services.values())
    return JsonResponse({"ok": is_ready, **services}, status=200 if is_ready else 503)


@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    """Send Prometheus metrics to a caller with the metrics token, or to an admin who may see the workers."""
    if not _has_metrics_token(request) and not request.user.has_perm("judging.view_presence"):
        return JsonResponse({"detail": "Send EDITRANK_METRICS_TOKEN as a bearer token."}, status=403)
    return HttpResponse(generate_latest(SiteCollector()), content_type=CONTENT_TYPE_LATEST)


def _has_metrics_token(request: HttpRequest) -> bool:
    token = settings.EDITRANK_METRICS_TOKEN
    if not token:
        return False
    return constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}")
