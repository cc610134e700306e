"""Django storage in an S3-compatible bucket, for a site on several machines."""

import shutil
import tempfile
from contextlib import ExitStack, closing
from typing import IO, Any, cast

from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from django.conf import settings
from django.core.files import File
from storages.backends.s3 import S3Storage

#: A file of up to this many bytes is downloaded into memory, and a larger one into a temporary file.
IN_MEMORY = 2**22


class Bucket(S3Storage):  # type: ignore[misc]
    """S3 storage with short time-outs. It fails within seconds, since the queue tries again anyway."""

    def __init__(self, **options: Any) -> None:
        config = Config(
            connect_timeout=3,
            read_timeout=10,
            retries={"mode": "standard", "total_max_attempts": 2},
            max_pool_connections=32,
            request_checksum_calculation="when_required",  # not every server knows the newer checksums
            response_checksum_validation="when_required",
        )
        transfer = TransferConfig(multipart_threshold=2**26, use_threads=False)
        super().__init__(client_config=config, transfer_config=transfer, **options)

    @property
    def connection(self) -> Any:
        """One connection for all threads. The library's own, one for each thread, take longer than judging a case."""
        if "_shared" not in self.__dict__:
            self._shared = super().connection
        return self._shared

    def _open(self, name: str, mode: str = "rb") -> File[bytes]:
        """Download the whole file in one request, where the library takes three.

        The library also waits for the first read, at which a network fault would look like a damaged file.
        """
        client = self.connection.meta.client
        try:
            body = client.get_object(Bucket=self.bucket_name, Key=self._normalize_name(name))["Body"]
        except client.exceptions.NoSuchKey as error:
            raise FileNotFoundError(name) from error

        scratch = str(settings.FILE_UPLOAD_TEMP_DIR)
        with closing(body), ExitStack() as unfinished:
            copy = unfinished.enter_context(tempfile.SpooledTemporaryFile(IN_MEMORY, dir=scratch))
            shutil.copyfileobj(body, copy)
            copy.seek(0)
            unfinished.pop_all()  # The copy is whole, so it stays open for the caller.
        return File(cast(IO[bytes], copy), name)
