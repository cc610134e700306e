"""Repeats the calls that a server could not answer for the moment, and waits as long as it asks.

OpenAI's client has retries of its own, but gives up when it is asked to wait for more than two minutes. So a client
that is used here is made with `max_retries=0`.
"""

import logging
import math
import sys
import threading
import time
from collections.abc import Callable, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, NamedTuple, TypeVar
from urllib.error import HTTPError

import tenacity

from editrank.judges.base import JudgeUnavailableError
from editrank.judges.feeding import CalledOffError, is_ending

logger = logging.getLogger(__name__)
T = TypeVar("T")

#: How often a failed call is repeated. Nothing above this module repeats it again.
RETRIES = 4
#: The seconds that one call may spend waiting because the server asked for it.
LONGEST_WAIT = 600
#: A shorter wait, in seconds, is not worth a message.
_NOTICEABLE_WAIT = 5
#: The wait where the server names none.
_BACKOFF = tenacity.wait_random_exponential(multiplier=2, min=0.25, max=16)


class WaitTooLongError(JudgeUnavailableError):
    """The server has asked for more than `LONGEST_WAIT`."""


class Reply(NamedTuple):
    """A server's answer that was raised as an error."""

    status: int
    headers: Mapping[str, str]
    text: str


def reply_in(error: BaseException | None) -> Reply | None:
    """Find the answer in an error of OpenAI's client, httpx, requests or urllib."""
    if isinstance(error, HTTPError):
        return Reply(error.code, {name.lower(): value for name, value in (error.headers or {}).items()}, str(error))

    response: Any = getattr(error, "response", None)
    try:
        return Reply(int(response.status_code), response.headers, str(response.text))
    except (AttributeError, TypeError, RuntimeError):  # The last is for a stream that was not read.
        return None


def is_temporary(error: BaseException) -> bool:
    reply = reply_in(error)
    if reply is None:
        openai = sys.modules.get("openai")
        return openai is not None and isinstance(error, openai.APIConnectionError)  # a time-out is one of these

    # An account without credit gets a 429 too.
    if "insufficient_quota" in reply.text:
        return False
    return reply.status in (408, 409, 429) or reply.status >= 500


class Retrier:
    """Makes the calls to one server. Threads may share it, and then all of them keep a pause that one is asked for."""

    def __init__(
        self, server: str, is_worth_repeating: Callable[[BaseException], bool] = is_temporary, *, patient: bool = False
    ) -> None:
        """`server` starts the messages, such as "The judge's server".

        A `patient` call does not count a 429 as a try, and goes on until it has waited for `LONGEST_WAIT`.
        """
        self._server = server
        self._is_worth_repeating = is_worth_repeating
        self._patient = patient
        self._lock = threading.Lock()
        self._pause_ends = 0.0

    @property
    def pause_notice(self) -> str:
        """Says how long the server's pause still lasts. It is empty if there is none."""
        seconds = self._seconds_of_pause()
        return f"{self._server} has asked for a pause, which ends in {math.ceil(seconds):,} s." if seconds else ""

    def call(self, send: Callable[[], T]) -> T:
        """Return what `send` returns. Raises its last error if no try gets through, or else `WaitTooLongError`."""
        waited = 0.0
        failures = 0

        def is_last_try(state: tenacity.RetryCallState) -> bool:
            nonlocal failures
            reply = reply_in(state.outcome.exception() if state.outcome else None)
            if not (self._patient and reply and reply.status == 429):
                failures += 1
            elif state.idle_for > LONGEST_WAIT:
                raise WaitTooLongError(f"{self._server} has been over its rate limit for {LONGEST_WAIT} s. Try later.")
            return failures > RETRIES

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._is_worth_repeating),
            stop=is_last_try,
            wait=_backoff,
            sleep=_sleep,
            reraise=True,
        )

        def send_after_pause() -> T:
            nonlocal waited
            waited += self._keep_pause(at_most=LONGEST_WAIT - waited)
            try:
                return send()
            except Exception as error:
                self._start_pause(_asked_wait(error))
                raise

        return retrying(send_after_pause)

    def _seconds_of_pause(self) -> float:
        return max(0.0, self._pause_ends - time.time())

    def _start_pause(self, seconds: float) -> None:
        with self._lock:
            added_seconds = seconds - self._seconds_of_pause()
            self._pause_ends = max(self._pause_ends, time.time() + seconds)

        # The threads are all asked at about the same time, and only the first says so.
        if added_seconds >= _NOTICEABLE_WAIT and seconds <= LONGEST_WAIT:
            logger.warning("%s has asked for a pause. Waiting %d s.", self._server, math.ceil(seconds))

    def _keep_pause(self, at_most: float) -> float:
        """Sleep until the pause is over, and return the seconds slept."""
        pause_ends = self._pause_ends
        seconds = self._seconds_of_pause()
        if seconds > at_most:
            raise WaitTooLongError(
                f"{self.pause_notice} One call waits {LONGEST_WAIT} s at most, so the work stops here. "
                "Try again after that, or raise the account's rate limit."
            )
        if seconds:
            _sleep(seconds)
        if self._pause_ends > pause_ends:  # Another thread was asked for a longer one meanwhile.
            seconds += self._keep_pause(at_most - seconds)
        return seconds


def _sleep(seconds: float) -> None:
    """Wait for a try. After Ctrl-C that try is not made, since nothing has been paid for yet."""
    while not is_ending.get()():
        if seconds <= 0:
            return
        time.sleep(min(seconds, 1))
        seconds -= 1
    raise CalledOffError("The call was not made, because the program is ending.")


def retry_after(headers: Mapping[str, str]) -> float:
    """Return the seconds that a reply's headers ask to wait, or 0. The headers' names are in lower case."""
    for name, units_in_a_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            seconds = float(headers.get(name, "")) / units_in_a_second
        except ValueError:
            continue
        if 0 < seconds < math.inf:
            return seconds

    try:
        date = parsedate_tz(headers.get("retry-after", ""))
        return max(0.0, mktime_tz(date) - time.time()) if date else 0.0
    except (ValueError, OverflowError):
        return 0.0


def _asked_wait(error: BaseException | None) -> float:
    reply = reply_in(error)
    return retry_after(reply.headers) if error and reply and is_temporary(error) else 0.0


def _backoff(state: tenacity.RetryCallState) -> float:
    """The wait between two tries. There is none if the server has asked for a pause of its own."""
    error = state.outcome.exception() if state.outcome else None
    return 0 if _asked_wait(error) else _BACKOFF(state)
