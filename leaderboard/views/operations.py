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
    return JsonResponse({"ok": True})


@never_cache
def readiness(request: HttpRequest) -> HttpResponse:
    services = reachable_services()
    return JsonResponse({"ok": (ok := all(services.values())), **services}, status=200 if ok else 503)


@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    token = settings.EDITRANK_METRICS_TOKEN
    has_token = token and constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}")
    if not (has_token or request.user.has_perm("judging.view_presence")):
        return JsonResponse({"detail": "Send EDITRANK_METRICS_TOKEN as a bearer token."}, status=403)
    return HttpResponse(generate_latest(SiteCollector()), content_type=CONTENT_TYPE_LATEST)
