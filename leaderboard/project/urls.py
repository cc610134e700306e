"""The site's top-level routes."""

from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.urls import include, path

admin.site.login = secure_admin_login(admin.site.login)  # type: ignore[method-assign]  # one rate-limited way in

urlpatterns = [
    path("admin/", admin.site.urls),
    path("accounts/", include("allauth.urls")),
    path("api/v1/", include("leaderboard.api.urls")),
    path("", include("leaderboard.votes.urls")),
    path("", include("leaderboard.urls")),
]
handler404 = "leaderboard.views.home.not_found"
