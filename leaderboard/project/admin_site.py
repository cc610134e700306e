"""The admin's site, which a benchmark's organisers may enter too."""

from django.contrib import admin
from django.http import HttpRequest


class EditRankAdminSite(admin.AdminSite):
    """An organiser has none of Django's permissions. So they reach only the pages that ask whose benchmark it is."""

    site_header = "EditRank admin"
    site_title = "EditRank admin"
    index_template = "admin/home.html"
    index_title = "What would you like to do?"
    enable_nav_sidebar = False  # It lists every table.

    def has_permission(self, request: HttpRequest) -> bool:
        user = request.user
        return super().has_permission(request) or (user.is_active and getattr(user, "is_organiser", False))
