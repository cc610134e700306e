"""A curator at work in the admin."""

from django.test import Client
from django.urls import reverse

from leaderboard.models import Board
from tests.support.files import picture
from tests.support.flows import as_file, drain

LIST = reverse("admin:benchmarks_case_changelist")


def typed(form, **changes):
    """What a browser would send for a form, after these changes."""
    values = {field.name: field.value() for field in form}
    return {name: "" if value is None or value is False else value for name, value in values.items()} | changes


class Curator(Client):
    def curate(self, benchmark, **action):
        url = reverse("admin:curate", args=[benchmark.pk])
        return self.post(url, action, follow=True) if action else self.get(url)

    def start(self, benchmark):
        self.curate(benchmark, start="")
        return benchmark.draft()

    def edit(self, case, **changes):
        url = reverse("admin:case", args=[case.pk])
        form = self.get(url).context["form"]
        return self.post(url, typed(form, **changes))

    def act(self, action, cases, **fields):
        return self.post(LIST, {"action": action, "_selected_action": [one.pk for one in cases]} | fields, follow=True)

    def freeze(self, benchmark):
        self.curate(benchmark, freeze="", digest=self.curate(benchmark).context["digest"])
        drain()
        return Board.objects.filter(language="en").latest("pk")


def add_case(curator, benchmark):
    draft = benchmark.draft() or curator.start(benchmark)
    fields = {"key": "0005", "language": "en", "instruction": "Add a hat.", "source": as_file(picture(seed=5), "5.png")}
    curator.post(reverse("admin:add-case", args=[draft.pk]), fields | {"category": draft.categories.first().pk})
