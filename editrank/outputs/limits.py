"""How large an upload may be."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """The limits on an archive as a whole. Those on one picture are in `editrank.media`."""

    archive_bytes: int = 8_000_000_000
    members: int = 50_000
    #: An archive may unpack to this many times its own size, or to `expansion_free_bytes` if that is more.
    expansion: int = 20
    expansion_free_bytes: int = 1_000_000_000
    models: int = 20
    path_length: int = 1000
    #: The whole archive is refused once this many files have crashed the decoder or run into its time limit.
    decoder_kills: int = 3

    @property
    def directory_bytes(self) -> int:
        """The limit on a zip's table of contents, which is read whole before its members can be counted."""
        return max(self.members * 400, 2**21)


#: For a command that reads its user's own files and sends them nowhere. They only stop a wrong path.
LOCAL_LIMITS = Limits(archive_bytes=10**12, members=1_000_000, models=1000)
#: The most models in an archive of baselines that an organiser uploads.
BASELINE_MODELS = 100


def size_in_words(size: int) -> str:
    return f"{size / 1e9:.3g} GB" if size >= 10**9 else f"{size / 1e6:.3g} MB"
