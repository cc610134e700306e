"""Real PostgreSQL, Redis and SeaweedFS on loopback: the servers of a site on many machines."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import boto3
import psycopg
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.installation import free_port, is_listening, wait_until

BUCKET = "editrank"
_WEED_PARTS = ("master", "volume", "filer", "s3")
_FOLDERS = [Path(__file__).parents[2] / ".services/bin", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))[-1:]]


def program(name):
    found = shutil.which(name, path=os.pathsep.join([*map(str, _FOLDERS), os.environ["PATH"]]))
    assert found, f"{name} is not installed. CONTRIBUTING.md says what `make test-services` needs."
    return found


class Server:
    def __init__(self, command, answers, folder, stop_with=signal.SIGKILL, **options):
        self._command, self._answers, self._stop_with, self._options = command, answers, stop_with, options
        self._log, self.process = folder / f"{Path(command[0]).name}.log", None

    def start(self):
        with self._log.open("a") as log:
            command = list(map(str, self._command))
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self._log.parent, **self._options)
        wait_until(lambda: self.process.poll() is not None or self._answers(), 120)
        assert self.process.poll() is None, self._log.read_text()

    def stop(self):
        """Without warning, as in a crash."""
        if self.process:
            self.process.send_signal(self._stop_with)
            self.process.wait()


class Services:
    """Its variables are known at once, and its servers run inside a `with` block."""

    def __init__(self):
        self._ports, self._password = {name: free_port() for name in ("postgres", "redis", "s3")}, secrets.token_hex(8)
        self.variables = {
            "DATABASE_URL": f"postgres://editrank@127.0.0.1:{self._ports['postgres']}/postgres",
            "CELERY_BROKER_URL": f"redis://127.0.0.1:{self._ports['redis']}/0",
            "EDITRANK_S3_URL": f"http://127.0.0.1:{self._ports['s3']}",
            "EDITRANK_S3_BUCKET": BUCKET,
            "AWS_ACCESS_KEY_ID": "editrank",
            "AWS_SECRET_ACCESS_KEY": self._password,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="editrank-services-"))
        self.postgres, self.redis, self.s3 = self._postgres(), self._redis(), self._s3()
        try:
            for server in (self.postgres, self.redis, self.s3):
                server.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        for server in (self.postgres, self.redis, self.s3):
            server.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _postgres(self):
        data, user = self._folder / "postgres", {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses root
        if user:
            shutil.chown(self._folder, "nobody")
        init = [program("initdb"), data, "--username=editrank", "--auth=trust", "--encoding=UTF8", "--locale=C", "-N"]
        subprocess.run(init, check=True, stdout=subprocess.DEVNULL, cwd=self._folder, **user)

        def answers():
            with suppress(psycopg.OperationalError), psycopg.connect(self.variables["DATABASE_URL"]):
                return True

        command = [program("postgres"), "-D", data, "-F", "-h", "127.0.0.1", "-p", self._ports["postgres"], "-k", ""]
        return Server(command, answers, self._folder, signal.SIGQUIT, **user)

    def _redis(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", self._ports["redis"], "--save", ""]
        return Server(command, lambda: is_listening(self._ports["redis"]), self._folder)

    def _s3(self):
        (data := self._folder / "s3").mkdir()
        command = [program("weed"), "server", f"-dir={data}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
        command += ["-master.volumeSizeLimitMB=1024", "-volume.max=100", "-s3.port.iceberg=0"]
        command += [f"-{part}.port={self._ports.get(part) or free_port()}" for part in _WEED_PARTS]
        command += [f"-{part}.port.grpc={free_port()}" for part in _WEED_PARTS]
        client = boto3.client(
            "s3",
            endpoint_url=self.variables["EDITRANK_S3_URL"],
            aws_access_key_id="editrank",
            aws_secret_access_key=self._password,
            config=Config(retries={"total_max_attempts": 1}, read_timeout=5),
        )

        def answers():
            with suppress(BotoCoreError, ClientError):
                return client.put_object(Bucket=BUCKET, Key="ready", Body=b"?")  # the first write makes the bucket

        return Server(command, answers, self._folder, env=os.environ | self.variables)
