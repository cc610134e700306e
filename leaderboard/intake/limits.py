from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """On an archive as a whole. Those on one picture are in `benchmarks.media`."""

    archive_bytes: int = 8_000_000_000
    members: int = 50_000
    #: Times its own size that an archive may unpack to, once that is more than `expansion_free_bytes`.
    expansion: int = 20
    expansion_free_bytes: int = 1_000_000_000
    models: int = 20
    path_length: int = 1000
    #: Files that may run into the decoder's time limit, or crash it, before the whole archive is refused.
    decoder_kills: int = 3

    @property
    def directory_bytes(self) -> int:
        """A zip's table of contents is read whole, so it is bounded before its members can be counted."""
        return max(self.members * 400, 2**21)


def size_in_words(size: int) -> str:
    return f"{size / 1e9:.3g} GB" if size >= 10**9 else f"{size / 1e6:.3g} MB"
