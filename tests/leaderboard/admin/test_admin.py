from django.apps import apps
from django.urls import reverse

from benchmarks.models import Outline, Trace
from judging.models import DriftWatch, Explanation, RemoteLease, Sentinel, Spending, WorkerToken
from judging.queue.processes import announce
from leaderboard.accounts.tokens import create_token
from leaderboard.models import (
    Board,
    Breakdown,
    CaseImport,
    Challenge,
    Claim,
    FirstOpinion,
    Invitation,
    Overlap,
    PastDetails,
    PeoplesOrder,
    RemovedEntry,
    RemovedSlice,
    RubricTrial,
    Slice,
    TeamMember,
    UploadPart,
)
from tests.support.files import outputs
from tests.support.flows import fresh, judged
from tests.support.pages import compact_html


def test_every_model_has_a_list_and_a_page(ada, board, admin_client):
    judged(ada, board, outputs())
    board.judge.measurements.create(kind="speed", name="here", data={})
    board.version.cases.first().reports.create(text="Blurred.")
    board.judge.addresses.create(digest="0" * 64)
    CaseImport.objects.create(source="gedit")
    Explanation.objects.create(verdict=board.judge.verdicts.first())
    announce("judge")
    WorkerToken.objects.create(name="lab")
    Spending.objects.create(name="endpoint")
    DriftWatch.objects.create(judge=board.judge)
    create_token(ada, "laptop")
    board.entries.get().submission.events.create(kind="publish")
    board.version.benchmark.memberships.create(user=ada, role="guest")
    Challenge.objects.create(benchmark=board.version.benchmark).teams.create(name="Red")
    without_pages = (UploadPart, Breakdown, Slice, RemovedEntry, RemovedSlice, TeamMember, Claim, RubricTrial)
    without_pages += (
        Trace,
        Invitation,
        PastDetails,
        RemoteLease,
        Sentinel,
        Outline,
        Overlap,
        FirstOpinion,
        PeoplesOrder,
    )
    for app in ("benchmarks", "judging", "leaderboard"):
        for model in apps.get_app_config(app).get_models():
            if model in without_pages:
                continue
            name = f"admin:{app}_{model._meta.model_name}"
            urls = [reverse(f"{name}_changelist") + "?q=a", reverse(f"{name}_change", args=[model.objects.first().pk])]
            assert [admin_client.get(url).status_code for url in urls] == [200, 200], name


def test_a_frozen_case_cannot_be_changed(version, admin_client):
    case = version.cases.first()
    fields = {"key": case.key, "language": "en", "category": case.category_id, "instruction": "Other"}
    admin_client.post(reverse("admin:benchmarks_case_change", args=[case.pk]), fields)
    assert fresh(case).instruction == case.instruction


def test_an_admin_can_move_a_board_to_another_judge(ada, board, admin_client):
    judged(ada, board, outputs())
    url = reverse("admin:leaderboard_board_changelist")
    admin_client.post(reverse("admin:board-judge", args=[board.pk]), {"judge": "smolvlm"})
    new = Board.objects.get(judge__name="smolvlm")
    assert fresh(board).state == "live"
    assert new.state == "filling"
    assert new.entries.count() == 1
    asked = admin_client.post(url, {"action": "make_live", "_selected_action": new.pk}, follow=True)
    assert "0 ranked models in place of 1" in compact_html(asked)
    assert fresh(new).state == "filling"

    admin_client.post(asked.request["PATH_INFO"], {"make_live": ""})
    assert fresh(board).state == "retired"
    assert fresh(new).state == "live"


def test_an_admins_prompt_makes_another_fingerprint_and_reaches_the_judge(board, admin_client):
    url = reverse("admin:board-judge", args=[board.pk])
    for text in ("", "Is it {real}?"):
        admin_client.post(url, {"judge": "smolvlm", "naturalness": text})
    plain, own = (one.judge for one in Board.objects.filter(judge__name="smolvlm").order_by("pk"))
    assert plain.fingerprint != own.fingerprint
    assert own.protocol.asked[-1].wording(own.protocol.scale) == own.description["prompt"]["asks"]["naturalness"]
    assert own.prompts == {"naturalness": "Is it {real}?"}
    assert "reads no rubric" in admin_client.post(url, {"judge": "lite", "naturalness": "Is it real?"}).text


def test_a_run_is_listed_by_its_model_and_uploader(ada, board, admin_client):
    entry = judged(ada, board, outputs())
    listing = admin_client.get(reverse("admin:judging_run_changelist")).text
    page = admin_client.get(reverse("admin:judging_run_change", args=[entry.run_id])).text

    assert ">Alpha<" in listing
    assert ">ada<" in listing
    assert "user:" not in listing + page
