import pytest
from django.core.cache import cache
from django.test import Client
from django.urls import reverse

from leaderboard.votes.services import offering
from tests.support.files import outputs
from tests.support.flows import judged

#: The judge's score for each model, on every case.
SCORES = {"Alpha": 4, "Beta": 3, "Gamma": 2}


class Browser(Client):
    """A voter at the address of a board's vote or of a study."""

    def __init__(self, address, user=None):
        super().__init__()
        self.address = address
        if user:
            self.force_login(user)
        cache.clear()  # Each is another person, with rate limits of their own.
        self.press(start="")

    def press(self, **fields):
        self.page = self.post(self.address, fields, follow=True)
        return self.page

    def reload(self):
        self.page = self.get(self.address)
        return self.page

    @property
    def shown(self):
        return next(iter(self.page.context["open_votes"]), None)

    @property
    def names(self):
        names = [self.shown.first.name, self.shown.second.name]
        return names if self.shown.first_is_left else names[::-1]

    def answer(self, choice):
        return self.press(vote=self.shown.key, answer=choice)

    def answer_all(self, best_first):
        while self.shown:
            left, right = map(best_first.index, self.names)
            self.answer("left" if left < right else "right")


@pytest.fixture
def entries(board, ada, monkeypatch):
    """Ada's three models. No pair is a check."""
    monkeypatch.setattr(offering, "CHECK_SHARE", 0)
    return {name: judged(ada, board, outputs(name, [score] * 4)) for name, score in SCORES.items()}


@pytest.fixture
def visit(board, entries):
    return lambda user=None: Browser(reverse("vote", args=[board.pk]), user)
