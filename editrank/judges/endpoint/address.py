"""Reads an endpoint's address, in any of the forms in which the services' consoles hand it out."""

from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit, urlunsplit

from editrank.hashing import digest


@dataclass(frozen=True)
class Address:
    """An address in the two parts that the OpenAI client takes."""

    #: The address without the query, and without the route `/chat/completions`, which the client adds.
    base_url: str
    #: The query's parameters, such as Azure's `api-version`.
    query: dict[str, str]

    @classmethod
    def parse(cls, url: str) -> "Address":
        parts = urlsplit(url.strip())
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        base_url = urlunsplit((parts.scheme, parts.netloc, path, "", ""))
        return cls(base_url, dict(parse_qsl(parts.query)))

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def is_azure(self) -> bool:
        return "api-version" in self.query or self.host.endswith(".azure.com")

    @property
    def digest(self) -> str:
        """A hash of the host, port and path. It may be stored, and a new password or API version does not change it."""
        parts = urlsplit(self.base_url)
        host_and_port = parts.netloc.rpartition("@")[2].lower()
        return digest([host_and_port, parts.path])

    @property
    def secrets(self) -> list[str]:
        """The parts of the address that no message may show."""
        password = unquote(urlsplit(self.base_url).password or "")
        values = [value for name, value in self.query.items() if name != "api-version"]
        return [secret for secret in (self.base_url, self.host, password, *values) if secret]
