"""A judge that another process offers with `editrank serve_judge`."""

import base64
import json
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import httpx2

from editrank.errors import InputError, JudgeError
from editrank.evaluation import serving
from editrank.evaluation.edits import PICTURE_KEYS, Edit
from editrank.evaluation.judge import Judge, Score, name_in_paper
from editrank.hashing import digest
from editrank.judges.base import Failed, JudgeFacts, Outcome, Scored, Unreadable, asked_model
from editrank.judges.feeding import Call, keep_fed
from editrank.judges.scoring import CountProgress, count_calls
from editrank.judges.verdicts import VerdictStore, check_same_model
from editrank.media.inputs import Media
from editrank.protocols import definitions
from editrank.protocols.base import REFERENCE, Protocol

#: A call may wait behind those of many other callers.
_TIMEOUT = httpx2.Timeout(3600, connect=10)
#: A request is sent once it holds this many bytes, which keeps it far below the server's limit.
_REQUEST_BYTES = 64_000_000
#: How many edits a model that is not hosted judges between two saves of their scores.
_EDITS_A_STEP = 32


class RemoteJudge(Judge):
    """Sends each picture without loss, so that it gets the same score as in the server's own process."""

    def __init__(self, url: str, token: str | None, protocol: Protocol | None) -> None:
        self._url = url.rstrip("/")
        self.address_digest = digest(self._url)
        token = token or os.environ.get(serving.TOKEN_VARIABLE)
        self._http = httpx2.Client(headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=_TIMEOUT)

        about = self._call("GET", "/")
        served_protocol = definitions.from_json(json.dumps(about["protocol"]))
        if protocol and protocol.key != served_protocol.key:
            raise InputError(f"The judge at {self._url} scores under {served_protocol.key}, and not {protocol.key}.")
        if protocol and protocol != served_protocol:
            raise InputError(f"The judge at {self._url} scores under another version of the protocol {protocol.key}.")

        description = about.get("description", {})
        facts = JudgeFacts(
            name=about["judge"],
            fingerprint=about["fingerprint"],
            protocol=served_protocol,
            trust=about["trust"],
            trained_on=frozenset(about.get("trained_on", ())),
            model=asked_model(description),
            published_as=name_in_paper(description),
            description=description,
        )
        super().__init__(facts)
        self.sees_pictures = about.get("sees_pictures", True)
        self._served_by: str | None = about.get("served_by")
        self._concurrency: int = about.get("concurrency", 1)

    @property
    def concurrency(self) -> int:
        return self._concurrency

    @property
    def served_by(self) -> str | None:
        return self._served_by

    def outcomes_of(
        self, edits: Sequence[Edit], store: VerdictStore, progress: CountProgress | None = None
    ) -> list[Outcome]:
        """The server asks and adds up an edit's questions itself, so the store gets one verdict for a whole edit."""
        work = self.workload(edits, store)
        waiting = work.waiting_outputs()
        self.calls_made += count_calls(work.waiting().values())
        untaken = iter(waiting)
        settled = len(edits) - len(waiting)

        def take(room: int) -> list[list[int]]:
            indices = list(islice(untaken, _EDITS_A_STEP if self.concurrency == 1 else 1))
            return [indices] if indices else []

        def hand_over(calls: list[Call[list[int], list[Score | Failed]]]) -> None:
            nonlocal settled
            store.record_host([self._served_by] if self._served_by else [], None)
            for call in calls:
                for index, score in zip(call.work, call.result or [], strict=False):
                    work.settle(index, score if isinstance(score, Failed) else self._as_verdict(score))
                    settled += 1
            if progress:
                progress(settled, len(edits))

        if progress and waiting:
            progress(settled, len(edits))
        keep_fed(self, take, lambda indices: self.judge_edits([edits[index] for index in indices]), hand_over)
        return work.outcomes()

    def _as_verdict(self, score: Score) -> Scored:
        # A reward model's standard deviations are not on the board's scale.
        score_std = {} if self.protocol.arithmetic.logistic else score.sigma
        return Scored(score.on_board, score_std=score_std, reasons=score.reasons)

    def judge_edits(self, edits: Sequence[Edit]) -> list[Score | Failed]:
        outcomes: list[Score | Failed] = []
        for items in self._requests_for(edits):
            answer = self._call("POST", "/score", {"items": items})
            if answer["fingerprint"] != self.fingerprint:
                raise JudgeError(f"Another judge answers at {self._url} than before. Load it again.")
            self._note_model(answer.get("served_by"))
            outcomes += [_from_json(score) for score in answer["scores"]]
        return outcomes

    def _note_model(self, served_by: str | None) -> None:
        """A server that was started again has forgotten which model its host first answered as."""
        if self._served_by and served_by:
            check_same_model(self.name, self._served_by, [served_by])
        self._served_by = self._served_by or served_by

    def _requests_for(self, edits: Sequence[Edit]) -> Iterator[list[dict[str, Any]]]:
        """Yield the items of one request at a time."""
        items: list[dict[str, Any]] = []
        size = 0
        for edit in edits:
            item, item_size = self._item_for(edit)
            items.append(item)
            size += item_size

            if size >= _REQUEST_BYTES or len(items) == serving.MAX_ITEMS:
                yield items
                items = []
                size = 0
        if items:
            yield items

    def _item_for(self, edit: Edit) -> tuple[dict[str, Any], int]:
        """Write one edit as JSON, and count the bytes of its files."""
        known_keys = {field.key for field in self.protocol.fields}
        fields = {key: value for key, value in edit.fields.items() if key in known_keys}
        if any(question.categories for question in self.protocol.questions):
            fields["category"] = edit.details.categories

        source = _as_base64(edit.source)
        outputs = [_as_base64(output) for output in edit.outputs]
        details = edit.details.converted(_as_base64)
        item: dict[str, Any] = {
            "source": source,
            "output": outputs if len(outputs) > 1 else outputs[0],
            "instruction": details.turns or edit.instruction,
            "fields": fields,
        }
        for key, role in PICTURE_KEYS.items():
            if pictures := details.pictures_of(role):
                item[key] = pictures if role == REFERENCE else pictures[0]

        files = [source, *outputs, *(picture for _, picture in details.pictures)]
        return item, sum(map(len, files))

    def _call(self, method: str, path: str, body: object = None) -> Any:
        try:
            response = self._http.request(method, self._url + path, json=body)
        except (httpx2.RequestError, httpx2.InvalidURL) as error:
            raise JudgeError(
                f"The judge at {self._url} cannot be reached ({error or type(error).__name__})."
            ) from error

        try:
            answer = response.json()
            if response.is_success and "fingerprint" in answer:
                return answer
            detail = answer["detail"]
        except (ValueError, KeyError, TypeError) as error:
            raise JudgeError(f"{self._url} does not answer as `editrank serve_judge` does.") from error
        raise JudgeError(f"The judge at {self._url} answered {response.status_code}. {detail}")


def _as_base64(media: Media) -> str:
    return base64.b64encode(media.content()).decode()


def _from_json(score: dict[str, Any]) -> Score | Failed:
    if "error" in score:
        return Unreadable(score["error"]) if score["unreadable"] else Failed(score["error"])
    reasons = score.get("reasons", {})
    return Score(score["overall"], score["strict"], score["dimensions"], score["sigma"], score["on_board"], reasons)
