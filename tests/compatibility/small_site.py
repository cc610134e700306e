"""Fills an empty site with one of everything that a user can store, and lists the visits that show it."""

import shutil
import time

from django.utils import timezone
from PIL import Image
from rest_framework.test import APIClient

from editrank.known.starter import LICENCE, starter_cases
from judging.models import Judge
from leaderboard.accounts.tokens import create_token
from leaderboard.models import Board, User
from tests.support import flows
from tests.support.commands import run_command
from tests.support.files import encoded, unpacked

PASSWORD = "a-long-phrase-7"
#: How far each made-up editor goes from the source towards the exact edit, and the score that its teacher gives it.
EDITORS = {"Exact": (1.0, 5), "Halfway": (0.5, 3), "Faint": (0.2, 1)}


def write_files(folder):
    """Eight of the starter's cases, small, with three editors' outputs and a teacher's scores."""
    cases, scores, files = ["id,category,instruction,source"], ["case_id,model,rater,dimension,value"], {}
    for number, case in enumerate(list(starter_cases())[:8]):
        size = (64 + 4 * number, 64)  # a student needs at least five different sources
        source, exact = case.source.resize(size), case.exact.resize(size)
        files[f"source/{case.id}.jpg"] = encoded(source, "JPEG")
        cases.append(f'{case.id},{case.category},"{case.instruction}",source/{case.id}.jpg')
        for name, (share, score) in EDITORS.items():
            output = Image.blend(source, exact, share)
            files[f"outputs/{name}/images/{case.category}/{case.id}.jpg"] = encoded(output, "JPEG")
            given = {"instruction": score, "structure": 5, "background": 4, "naturalness": 4}
            scores += [f"{case.id},{name},model-rule,{dimension},{value}" for dimension, value in given.items()]
    files["cases.csv"] = "\n".join(cases).encode()
    files["model-labelled.csv"] = "\n".join(scores).encode()
    files["benchmark.json"] = f'{{"name": "Small", "licence": "{LICENCE}"}}'.encode()
    return unpacked(folder, files)


def fill(files, data_folder):
    """Returns the visits."""
    run_command("distill", "lite", str(files / "model-labelled.csv"), "--name", "pupil", "--held-out", "2")
    shutil.rmtree(data_folder / "distill")
    run_command("import_benchmark", str(files), "--slug", "small")
    board = Board.objects.get()
    ada, bob = (User.objects.create_user(name, f"{name}@example.org", PASSWORD) for name in ("ada", "bob"))
    tokens = {user: create_token(user, "laptop")[1] for user in (ada, bob)}

    def upload(user, editor):
        paths = (files / "outputs" / editor).rglob("*.jpg")
        outputs = {str(path.relative_to(files)): path.read_bytes() for path in paths}
        return flows.judged(user, board, outputs, private=True)

    def act(user, entry, action, body=None):
        client = APIClient(HTTP_HOST="127.0.0.1:8000", HTTP_AUTHORIZATION=f"Bearer {tokens[user]}")
        response = client.post(f"/api/v1/entries/{entry.pk}/{action}/", body, format="json")
        assert response.status_code == 200, response.content
        return response.json()

    consent = {"consent": True, "rewritten": False, "trained_on": False}
    published, private, withdrawn = upload(ada, "Exact"), upload(ada, "Faint"), upload(bob, "Halfway")
    act(ada, published, "publish", consent | {"paper_url": "https://example.org/paper"})
    act(bob, withdrawn, "publish", consent)
    moment = _next_second().strftime("%Y-%m-%dT%H:%M:%SZ")
    act(bob, withdrawn, "withdraw")
    review = act(ada, private, "review-link")["review_url"].removeprefix("http://127.0.0.1:8000")
    run_command("score", str(files / "outputs"), "--benchmark", "small", "--judge", "pupil")
    return _visits(board, published, private, withdrawn, review, moment, tokens[ada])


def _next_second():
    """Waits, so that a whole second lies between what was done before and what is done after."""
    time.sleep(1.1)
    moment = timezone.now()
    time.sleep(1.1)
    return moment


def _visits(board, published, private, withdrawn, review, moment, token):
    def showing(address, entry, **credentials):
        words = [entry.submission.editor.name, f"{entry.standing.overall:.2f}"]
        return {"address": address, "look for": words, **credentials}

    page, case = f"/boards/{board.pk}/", board.version.cases.first().pk
    exports = ("standings.csv", "standings.json", "cases.csv", "cases.json")
    addresses = [
        *("/", "/benchmarks/small/", "/benchmarks/small/download.zip", "/judges/pupil/"),
        f"/judges/{Judge.objects.get(name='pupil').fingerprint}/",
        *(f"{page}cases/", f"{page}cases/{case}/", f"{page}export/citation.bib", f"/cases/{case}/source/small.jpg"),
        *(f"{page}export/{name}{query}" for name in exports for query in ("", f"?at={moment}")),
        f"/entries/{published.pk}/outputs.zip",
        f"/models/{published.submission.editor_id}/",
        *(f"/api/v1/{route}/" for route in ("benchmarks", "benchmarks/small/cases", "boards", "entries")),
        f"/api/v1/boards/{board.pk}/standings/",
        f"/api/v1/entries/{published.pk}/cases/",
    ]
    for entry in (published, private, withdrawn):
        addresses += [f"/api/v1/entries/{entry.pk}/", f"/entries/{entry.pk}/cases/{case}/output/small.jpg"]
    owned = (f"entries/{private.pk}", f"entries/{withdrawn.pk}", "uploads", "models")
    commands = [
        ["validate", "files/outputs", "--benchmark", "small"],
        ["score", "files/outputs", "--benchmark", "small"],
        ["score", "files/outputs", "--benchmark", "small", "--judge", "pupil"],
        ["report_card", "pupil"],
    ]
    return [
        *({"address": address} for address in addresses),
        showing("/benchmarks/small/leaderboard/", published),
        showing(f"{page}?at={moment}", published),
        showing(f"{page}export/standings.tex", published),
        showing(f"/entries/{published.pk}/", published),
        showing(f"/entries/{private.pk}/", private),
        showing(f"/entries/{withdrawn.pk}/", withdrawn),
        showing(f"/entries/{private.pk}/", private, user="ada", password=PASSWORD),
        showing(f"/entries/{withdrawn.pk}/", withdrawn, user="bob", password=PASSWORD),
        showing(review, private),
        *({"address": f"/api/v1/{route}/", "token": token} for route in owned),
        *({"command": [*command, "--json"]} for command in commands),
    ]
