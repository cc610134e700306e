"""The site's top-level routes, and the look of the admin."""

from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.urls import include, path

admin.site.site_header = admin.site.site_title = "EditRank admin"
admin.site.index_template = "admin/home.html"
admin.site.index_title = "What would you like to do?"
admin.site.enable_nav_sidebar = False  # it lists every table
admin.site.login = secure_admin_login(admin.site.login)  # type: ignore[method-assign]  # one rate-limited way in

urlpatterns = [
    path("admin/", admin.site.urls),
    path("accounts/", include("allauth.urls")),
    path("api/v1/", include("leaderboard.api.urls")),
    path("", include("leaderboard.urls")),
]
handler404 = "leaderboard.views.home.not_found"
