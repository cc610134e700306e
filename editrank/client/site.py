"""Send requests to a site's API, and try them again over a poor connection."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from time import sleep
from typing import Any

import httpx2
import tenacity

from editrank.errors import RefusalError
from editrank.media.facts import Kind
from editrank.outputs.report import Expected, Target
from editrank.progress import Progress

logger = logging.getLogger(__name__)

#: How long a site that has answered before may stay out of reach.
PATIENCE_SECONDS = 600
_MAX_WAIT_SECONDS = 30
_TEMPORARY_STATUSES = (429, 500, 502, 503, 504)


class SiteError(RefusalError):
    """A request has failed. Its status is 0 if the site could not be reached."""

    def __init__(self, message: str, status: int = 0, *, is_sites_own: bool = False) -> None:
        super().__init__(message)
        self.status = status
        #: Whether the answer was the API's own, and not that of a proxy or of another program.
        self.is_sites_own = is_sites_own


class _TemporaryError(SiteError):
    """A request failed in a way that may pass."""


class Site:
    """An EditRank site. Paths are relative to its `/api/v1/`, and every failure is raised as a `RefusalError`."""

    def __init__(self, url: str, token: str = "", *, through_proxy: bool = True) -> None:
        self.url = url.rstrip("/").removesuffix("/api/v1")
        self._has_answered = False
        if not self.url.startswith(("http://", "https://")):
            raise RefusalError(f"--site must start with https:// or http://, and is {url}.")
        if not (token.isascii() and token.isprintable()):
            raise RefusalError("That is no token. Copy it again from your account page.")

        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            self._http = httpx2.Client(
                base_url=f"{self.url}/api/v1/", headers=headers, timeout=60, trust_env=through_proxy
            )
        except httpx2.InvalidURL as error:
            raise RefusalError(f"{url} is no address: {error}") from error

    def get(self, path: str, **query: Any) -> Any:
        """Return the JSON of a GET request. Empty values are left out of the query."""
        params = {key: value for key, value in query.items() if value}
        return self._json(self.request("GET", path, params=params))

    def post(self, path: str, body: Any) -> Any:
        """Post `body` as JSON, and return the JSON of the answer."""
        return self._json(self.request("POST", path, json=body))

    def request(self, method: str, path: str, *, accepting: int = 0, **options: Any) -> httpx2.Response:
        """Send a request, and try again while its failure may pass.

        `accepting` is an error status that is returned and not raised, because the caller deals with it.
        """
        # A site that has never answered is more likely mistyped than down, so it gets only one try.
        patience = PATIENCE_SECONDS if self._has_answered else 0
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_TemporaryError),
            stop=tenacity.stop_after_delay(patience),
            wait=tenacity.wait_exponential(max=_MAX_WAIT_SECONDS),
            before_sleep=_log_retry,
            sleep=sleep,
            reraise=True,
        )
        return retrying(self.request_once, method, path, accepting=accepting, **options)

    def request_once(self, method: str, path: str, *, accepting: int = 0, **options: Any) -> httpx2.Response:
        """Send a request one time. A redirect is a failure, so the token never follows one."""
        try:
            response = self._http.request(method, path, **options)
        except httpx2.RequestError as error:
            cause = str(error) or type(error).__name__
            raise _TemporaryError(f"{self.url} cannot be reached ({cause}).") from error

        status = response.status_code
        if response.is_success or status == accepting:
            self._has_answered = True
            return response

        # For a POST, 429 may mean that a quota is used up, which a short wait does not mend.
        over_quota = method == "POST" and status == 429
        kind = _TemporaryError if status in _TEMPORARY_STATUSES and not over_quota else SiteError
        raise kind(self._explain(response), status, is_sites_own="json" in response.headers.get("Content-Type", ""))

    def must_confirm_email(self) -> bool:
        """Whether the token's account has yet to confirm its address. A wrong token is refused."""
        account = self.get("account/")
        with self._reading_answers():
            return bool(account["must_confirm_email"])

    def expected(
        self, slug: str, language: str | None, adds_to: int | None = None, notify: Callable[[str], None] | None = None
    ) -> tuple[int, Expected]:
        """Return the number of a benchmark's latest version, and the outputs that it expects.

        `adds_to` is the id of an entry that the upload is to complete. `notify` gets what an uploader should know.
        """
        benchmarks = self._benchmarks_with(slug)

        answer = self.get(f"benchmarks/{slug}/expected/", language=language, adds_to=adds_to)
        other_slugs = [other for other in benchmarks if other != slug]
        with self._reading_answers():
            version = answer["version"]
            expected = Expected(
                targets=_targets(answer["targets"]),
                language=answer["language"],
                kind=Kind(answer["kind"]),
                levels=answer["levels"],
                is_flat=answer.get("is_flat", False),
                settled=frozenset(_targets(answer["settled"])),
                model_names=answer["model_names"],
                neighbours=cache(partial(self._neighbours, other_slugs)),
            )

        if notify and answer.get("notice"):
            notify(answer["notice"])
        return version, expected

    def benchmark(self, slug: str) -> dict[str, Any]:
        """Return a benchmark as the API describes it."""
        return self._benchmarks_with(slug)[slug]

    def download(self, path: str, destination: Path, progress: Progress) -> None:
        """Save a large file. Unlike the other paths, this one starts at the site's root."""
        try:
            with self._http.stream("GET", self.url + path) as response, destination.open("wb") as file:
                if not response.is_success:
                    response.read()
                    raise RefusalError(self._explain(response))

                megabytes = int(response.headers.get("Content-Length", 0)) // 10**6
                for piece in response.iter_bytes():
                    file.write(piece)
                    progress("Downloading (MB)", file.tell() // 10**6, megabytes)
        except httpx2.RequestError as error:
            raise RefusalError(f"The download from {self.url} broke off ({error}). Try again.") from error

    def _benchmarks_with(self, slug: str) -> dict[str, dict[str, Any]]:
        """Return all of the site's benchmarks by their slugs, which must include this one."""
        answer = self.get("benchmarks/", page_size=1000)
        with self._reading_answers():
            benchmarks = {benchmark["slug"]: benchmark for benchmark in answer["results"]}
        if slug not in benchmarks:
            raise RefusalError(f"{self.url} has no benchmark '{slug}'. It has: {', '.join(benchmarks) or 'none yet'}.")
        return benchmarks

    def _neighbours(self, slugs: list[str]) -> dict[str, list[Target]]:
        return {slug: _targets(self.get(f"benchmarks/{slug}/expected/")["targets"]) for slug in slugs}

    def _explain(self, response: httpx2.Response) -> str:
        """Say why a request failed, in the site's own words if it gave any."""
        if response.is_redirect:
            return f"{self.url} has moved to {response.headers.get('Location')}. Give --site its new address."
        try:
            return str(response.json()["detail"])
        except (ValueError, KeyError, TypeError):
            return f"{response.url} answered {response.status_code} {response.reason_phrase}."

    def _json(self, response: httpx2.Response) -> Any:
        with self._reading_answers():
            return response.json()

    @contextmanager
    def _reading_answers(self) -> Iterator[None]:
        """Refuse an answer that is no JSON, or is another program's."""
        try:
            yield
        except (ValueError, KeyError, TypeError) as error:
            raise RefusalError(f"{self.url} does not answer as an EditRank site does.") from error


def _log_retry(state: tenacity.RetryCallState) -> None:
    if state.outcome:
        logger.warning("%s Trying again in %d s.", state.outcome.exception(), state.upcoming_sleep)


def _targets(rows: list[dict[str, Any]]) -> list[Target]:
    return [Target(row["case"], row["id"], row["category"], row["slot"], row["language"]) for row in rows]
