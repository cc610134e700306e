"""The API's routes, which are served under /api/v1/."""

from csp.constants import SELF, UNSAFE_INLINE
from csp.decorators import csp_replace
from django.urls import path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.routers import DefaultRouter

from leaderboard.api import accounts, benchmarks, boards, editors, entries, repeats, tus, uploads, workers

router = DefaultRouter()
router.include_format_suffixes = False
router.register("benchmarks", benchmarks.BenchmarkViewSet)
router.register("boards", boards.BoardViewSet)
router.register("entries", entries.EntryViewSet)
router.register("entries", repeats.RepeatViewSet, basename="repeat")
router.register("invitations", editors.InvitationViewSet)
router.register("models", editors.EditorViewSet)
router.register("tokens", accounts.TokenViewSet)
router.register("uploads", uploads.UploadViewSet)

# Swagger UI needs inline styles, which the site's content security policy forbids elsewhere.
inline_styles = csp_replace({"style-src": [SELF, UNSAFE_INLINE]})

app_name = "api"
urlpatterns = [
    path("account/", accounts.AccountView.as_view(), name="account"),
    path("account/delete/", accounts.DeleteAccountView.as_view(), name="delete-account"),
    path("docs/", inline_styles(SpectacularSwaggerSplitView.as_view(url_name="api:schema")), name="docs"),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("tus/", tus.CreationView.as_view(), name="tus"),
    path("tus/<uuid:pk>/", tus.TransferView.as_view(), name="tus-upload"),
    path("worker/beat/", workers.beat, name="worker-beat"),
    path("worker/leases/", workers.take_lease, name="worker-leases"),
    path("worker/leases/<slug:lease>/", workers.give_back, name="worker-lease"),
    path("worker/leases/<slug:lease>/files/<slug:name>", workers.file, name="worker-file"),
    path("worker/leases/<slug:lease>/outcomes/", workers.report, name="worker-outcomes"),
    *router.urls,
]
