"""An entry on a site, as someone needs it who repeats its score: what the site says of it, and its files."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, FiniteFloat, JsonValue, ValidationError

from editrank.client.download import keep_download
from editrank.client.site import Site, SiteError
from editrank.errors import RefusalError
from editrank.judges.base import full_judge_name
from editrank.progress import Progress
from editrank.protocols import definitions
from editrank.protocols.base import Protocol

#: These become the names of files.
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Slug = Annotated[str, Field(pattern=r"^[-\w]+$")]


class EntryJudge(BaseModel):
    """The judge that scored an entry. Its server's address and key are no part of this."""

    name: str
    fingerprint: Digest
    #: What the fingerprint is the hash of.
    description: dict[str, JsonValue]
    #: The protocol that it is asked under as JSON, and an admin's own wording by dimension.
    definition: str
    prompts: dict[str, str]
    #: The model that a hosted judge is asked for, and the one that it answered as.
    model: str
    served_by: str

    @property
    def protocol(self) -> Protocol:
        return definitions.from_json(self.definition).with_prompts(self.prompts)

    @property
    def full_name(self) -> str:
        return full_judge_name(self.name, self.fingerprint, self.model, reworded=bool(self.prompts))


class EntryCase(BaseModel):
    """The site's scores on one case."""

    id: str
    category: str
    status: Literal["ok", "missing", "unreadable"]
    scores: dict[str, FiniteFloat]
    #: Its output is not in the download, since it is a copy of a source that is not public.
    withheld: bool


class ScoredEntry(BaseModel):
    """All that decides an entry's score, with the scores that the site gives it."""

    model: str
    benchmark: Slug
    version: int
    version_digest: Digest
    language: str
    #: The benchmark's protocol as JSON, which adds the scores up.
    definition: str
    #: Why the site's download of the cases cannot repeat the score. It is empty if it can.
    withholds: str
    #: It changes with whatever the download of the cases holds.
    download_digest: Digest
    judge: EntryJudge
    totals: dict[str, FiniteFloat]
    #: A challenge's hidden cases are not among them.
    cases: list[EntryCase]

    @property
    def protocol(self) -> Protocol:
        return definitions.from_json(self.definition)


def is_address(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


@dataclass(frozen=True)
class EntryAddress:
    """Where an entry's page is."""

    site: str
    number: int

    @classmethod
    def parse(cls, address: str) -> "EntryAddress":
        """A query or a fragment, as a browser's address may have, is left out."""
        try:
            parts = urlsplit(address)
        except ValueError as error:
            raise RefusalError(f"{address} is no address: {error}") from error

        match = re.fullmatch(r"(.*)/entries/([0-9]{1,18})/?", parts.path)
        if not match:
            raise RefusalError(f"{address} is not the address of an entry, such as https://example.org/entries/12/.")
        return cls(f"{parts.scheme}://{parts.netloc}{match[1]}".removesuffix("/api/v1"), int(match[2]))

    def __str__(self) -> str:
        return f"{self.site}/entries/{self.number}/"


class RemoteEntry:
    """An entry that has its scores, and the means to download its files."""

    def __init__(self, address: EntryAddress, token: str = "") -> None:
        self._site = Site(address.site, token)
        self._path = f"entries/{address.number}/repeat/"

        try:
            self.scored = ScoredEntry.model_validate(self._site.get(self._path))
        except ValidationError as error:
            raise RefusalError(f"This release cannot read what {address.site} says of its entry.") from error
        except SiteError as error:
            if error.status != 404:
                raise
            if not error.is_sites_own:
                raise RefusalError(f"{address.site} is no EditRank site, or runs an earlier release.") from error
            if token:
                raise RefusalError(f"{address} does not exist, or this token's account may not see it.") from error
            advice = "If it is yours, add --private, which sends your token to that site."
            raise RefusalError(f"{address} does not exist, or is not public. {advice}") from error

    def download_outputs(self, destination: Path, progress: Progress) -> None:
        self._site.download(f"/api/v1/{self._path}outputs/", destination, progress)

    def download_cases(self, downloads: Path, progress: Progress) -> Path:
        """Return a folder with the entry's own version of the benchmark, which need not be the latest."""
        scored = self.scored
        if scored.withholds:
            raise RefusalError(f"{scored.withholds} Name your own copy of the cases with --benchmark.")

        folder = downloads / "sites" / scored.download_digest
        root = f"{scored.benchmark}-v{scored.version}"
        return keep_download(self._site, f"/api/v1/{self._path}cases/", root, folder, progress)
