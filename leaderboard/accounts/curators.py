"""The group whose members look after the cases, and can do nothing else in the admin."""

from django.contrib.auth.models import Group, Permission

GROUP = "Curators"
PERMISSIONS = {
    "benchmarks": [
        "add_benchmark",
        "change_benchmark",
        "view_benchmark",
        "change_version",
        "view_version",
        "add_case",
        "change_case",
        "view_case",
        "change_category",
        "view_category",
    ],
    "leaderboard": ["add_caseimport", "view_caseimport", "change_casereport", "view_casereport"],
}


def ensure_group() -> None:
    """Create the group and give it its permissions. None is ever removed, so those that an admin gave stay."""
    group, _ = Group.objects.get_or_create(name=GROUP)
    for app_label, codenames in PERMISSIONS.items():
        permissions = Permission.objects.filter(content_type__app_label=app_label, codename__in=codenames)
        group.permissions.add(*permissions)
