"""Requests to a site that outlast a poor connection."""

import logging
from collections.abc import Iterator
from functools import cache, partial
from time import monotonic, sleep
from typing import Any

import httpx2

from benchmarks.errors import RefusalError
from benchmarks.media.facts import Kind
from leaderboard.intake.expected import Expected, Target

logger = logging.getLogger(__name__)

#: How long a site that has answered before may stay out of reach.
PATIENCE_SECONDS = 600
_PASSING = (429, 500, 502, 503, 504)


class Site:
    def __init__(self, url: str, token: str = "") -> None:
        self.url, self._reached = url.rstrip("/"), False
        if not self.url.startswith(("http://", "https://")):
            raise RefusalError(f"--site must start with https:// or http://, and is {url}.")
        if not (token.isascii() and token.isprintable()):
            raise RefusalError("That is no token. Copy it again from your account page.")
        try:
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            self._http = httpx2.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=60)
        except httpx2.InvalidURL as error:
            raise RefusalError(f"{url} is no address: {error}") from error

    def get(self, path: str, **query: Any) -> Any:
        return self._json(self.request("GET", path, params={key: value for key, value in query.items() if value}))

    def post(self, path: str, body: Any) -> Any:
        return self._json(self.request("POST", path, json=body))

    def request(self, method: str, path: str, *, accepting: int = 0, **options: Any) -> httpx2.Response:
        """Tries again while the fault may pass. `accepting` is a status of error that the caller deals with."""
        for wait in self._waits():
            try:
                response = self._http.request(method, path, **options)
            except httpx2.RequestError as error:
                trouble = f"{self.url} cannot be reached ({str(error) or type(error).__name__})."
            else:
                if response.is_success or response.status_code == accepting:
                    self._reached = True
                    return response
                trouble = self._explain(response)
                if response.status_code not in _PASSING or (response.status_code, method) == (429, "POST"):
                    break
            if wait:
                logger.warning("%s Trying again in %s s.", trouble, wait)
                sleep(wait)
        raise RefusalError(trouble)

    def expected(self, slug: str, language: str | None, adds_to: int | None = None) -> tuple[int, Expected]:
        """With the number of the benchmark's latest version."""
        if slug not in (known := [one["slug"] for one in self._benchmarks()]):
            raise RefusalError(f"{self.url} has no benchmark '{slug}'. It has: {', '.join(known) or 'none yet'}.")
        found = self.get(f"benchmarks/{slug}/expected/", language=language, adds_to=adds_to)
        return found["version"], Expected(
            targets=_targets(found["targets"]),
            language=found["language"],
            kind=Kind(found["kind"]),
            levels=found["levels"],
            settled=frozenset(_targets(found["settled"])),
            model_names=found.get("model_names", ()),  # an older site sends none
            neighbours=cache(partial(self._neighbours, [one for one in known if one != slug])),
        )

    def _benchmarks(self) -> list[dict[str, Any]]:
        return list(self.get("benchmarks/", page_size=1000)["results"])

    def _neighbours(self, slugs: list[str]) -> dict[str, list[Target]]:
        return {slug: _targets(self.get(f"benchmarks/{slug}/expected/")["targets"]) for slug in slugs}

    def _waits(self) -> Iterator[int]:
        """A site that has never answered is more likely mistyped than away."""
        deadline, wait = monotonic() + PATIENCE_SECONDS, 1
        while self._reached and monotonic() < deadline:
            yield wait
            wait = min(2 * wait, 30)
        yield 0

    def _explain(self, response: httpx2.Response) -> str:
        if response.is_redirect:
            return f"{self.url} has moved to {response.headers.get('Location')}. Give --site its new address."
        try:
            return str(response.json()["detail"])
        except (ValueError, KeyError, TypeError):
            return f"{response.url} answered {response.status_code} {response.reason_phrase}."

    def _json(self, response: httpx2.Response) -> Any:
        try:
            return response.json()
        except ValueError as error:
            raise RefusalError(f"{self.url} does not answer as an EditRank site does.") from error


def _targets(rows: list[dict[str, Any]]) -> list[Target]:
    return [Target(row["case"], row["id"], row["category"], row["slot"], row["language"]) for row in rows]
