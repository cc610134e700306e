"""An endpoint's address, in the forms in which the services' consoles hand it out."""

from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit, urlunsplit

from benchmarks.hashing import digest


@dataclass(frozen=True)
class Address:
    #: Without the query, and without the route `/chat/completions`, which the client adds.
    base_url: str
    #: Such as Azure's `api-version`.
    query: dict[str, str]

    @classmethod
    def parse(cls, url: str) -> "Address":
        parts = urlsplit(url.strip())
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        return cls(urlunsplit((parts.scheme, parts.netloc, path, "", "")), dict(parse_qsl(parts.query)))

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def is_azure(self) -> bool:
        return "api-version" in self.query or self.host.endswith(".azure.com")

    @property
    def digest(self) -> str:
        """Of the host, port and path. It may be stored, and a new password or API version does not change it."""
        parts = urlsplit(self.base_url)
        return digest([parts.netloc.rpartition("@")[2].lower(), parts.path])

    @property
    def secrets(self) -> list[str]:
        """Its parts that no message may show."""
        password = unquote(urlsplit(self.base_url).password or "")
        values = [value for name, value in self.query.items() if name != "api-version"]
        return [secret for secret in (self.base_url, self.host, password, *values) if secret]
