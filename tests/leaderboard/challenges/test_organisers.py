"""What an organiser can do with their own benchmark, and cannot do with any other."""

import json

from django.urls import reverse

from benchmarks.models import Benchmark
from leaderboard.models import CaseImport, User
from tests.leaderboard.challenges.conftest import signed_in
from tests.support.files import outputs, picture, write_benchmark
from tests.support.flows import as_file, drain, fresh, imported, judged
from tests.support.rich_cases import SMALLEST

PAGES = ["curate", "protocol", "challenge", "people", "add-baselines", "trial", "import-zip", "review"]


def test_a_host_goes_from_a_foreign_table_and_a_form_to_a_board(fake, ada, client):
    host = signed_in(ada)
    host.post("/host/", {"name": "Mine", "slug": "mine"})
    assert not Benchmark.objects.exists()
    assert host.get("/admin/").status_code == 302

    User.objects.update(may_host=True)
    host.post("/host/", {"name": "Mine", "slug": "mine"})
    benchmark = Benchmark.objects.get()

    table = json.dumps({"7": {"id": "a.png", "prompt": "Add a hat.", "edit_type": "add"}}).encode()
    archive = as_file({"set/edits.json": table, "set/images/a.png": picture()}, "set.zip")
    address = host.post(reverse("admin:import-zip", args=[benchmark.pk]), {"file": archive}).url
    drain()
    suggestion = host.get(address).context["form"]["columns"].value()
    assert suggestion == "category=edit_type, instruction=prompt, source=id"
    host.post(address, {"retry": "", "columns": suggestion})
    drain()
    host.post(address)

    rubric = reverse("admin:protocol", args=[benchmark.pk])
    assert "line 5: the key" in host.post(rubric, {"save_text": "", "text": SMALLEST.replace("asks: W", "ask: W")}).text
    fields = {field.name: field.value() or "" for field in host.get(rubric).context["rubric_form"]}
    fields |= {"label_1": "Followed", "label_2": "Shadows", "asks_2": "Do the shadows fit?"}
    host.post(rubric, fields | {"save_form": "", "label_3": "Logo intact", "asks_3": "Is it there?", "weight_3": "2"})

    settings = reverse("admin:benchmarks_benchmark_change", args=[benchmark.pk])
    form = host.get(settings).context["adminform"].form
    host.post(settings, {field.name: field.value() or "" for field in form} | {"licence": "CC0"})

    protocol = host.freeze(benchmark).protocol
    assert protocol.key == "mine"
    assert protocol.keys == ("instruction", "shadows", "logo_intact")
    assert protocol.arithmetic.weights == (("logo_intact", 2),)
    assert fresh(benchmark).licence == "CC0"
    assert "Logo intact" in client.get("/benchmarks/mine/").text


def test_an_organiser_reaches_their_own_benchmark_alone(split_board, olga, tmp_path):
    own = split_board.version
    other = imported(write_benchmark(tmp_path / "other", [("secret", "9")]), private=True).version
    job = CaseImport.objects.create(source="x.zip", benchmark=other.benchmark)
    organiser = signed_in(olga)
    organiser.start(own.benchmark)

    def addresses(version):
        pages = [reverse(f"admin:{name}", args=[version.benchmark_id]) for name in PAGES]
        case = version.cases.first()
        return [
            *pages,
            reverse("admin:case", args=[case.pk]),
            reverse("admin:board-headline", args=[version.boards.get().pk]),
        ]

    assert {organiser.get(address).status_code for address in addresses(own)} == {200}
    refused = [*addresses(other), reverse("admin:import", args=[job.pk]), reverse("admin:import-known")]
    refused += [
        reverse("admin:remove-benchmark", args=[own.benchmark_id]),
        reverse("admin:board-judge", args=[split_board.pk]),
    ]
    refused += [reverse(f"admin:{name}") for name in ("leaderboard_user_changelist", "benchmarks_benchmark_add")]
    assert {method(address).status_code for address in refused for method in (organiser.get, organiser.post)} == {403}

    cases = reverse("admin:benchmarks_case_changelist")
    settings = reverse("admin:benchmarks_benchmark_change", args=[other.benchmark_id])
    for address in ("/admin/", "/admin/benchmarks/benchmark/", cases, f"{cases}?version={other.pk}", settings):
        text = organiser.get(address, follow=True).text
        assert ">other" not in text
        assert "secret" not in text

    draft = own.benchmark.draft()
    selection = {"action": "retire", "retire": "", "_selected_action": [draft.cases.first().pk]}
    organiser.post(f"{cases}?version={draft.pk}", selection)
    assert draft.cases.count() == 3


def test_an_organiser_moderates_published_entries_and_sees_no_private_one(split_board, olga, ada):
    private = judged(ada, split_board, outputs("Secret"), private=True)
    published = judged(ada, split_board, outputs())
    organiser = signed_in(olga)
    assert organiser.get(private.get_absolute_url()).status_code == 404

    manage = reverse("entry-manage", args=[published.pk])
    assert "Only an owner or an admin can do that" in organiser.post(manage, {"action": "delete"}, follow=True).text
    organiser.post(manage, {"action": "decide", "decision": "hide", "reason": "Copied."})
    assert fresh(published.submission).hidden


def test_a_private_benchmark_and_its_rubric_are_for_invited_people(fake, ada, bob, client, tmp_path):
    folder = write_benchmark(tmp_path / "toy")
    (folder / "protocol.yaml").write_text(SMALLEST)
    board = imported(folder, private=True)
    benchmark = board.version.benchmark
    benchmark.memberships.create(user=ada, role="organiser")
    organiser, guest = signed_in(ada), signed_in(bob)
    pages = [board.get_absolute_url(), f"/judges/{board.judge.fingerprint}/", "/api/v1/benchmarks/toy/"]
    assert {guest.get(address).status_code for address in pages} == {404}
    assert "Product photos" not in client.get("/judges/fake/").text

    people = reverse("admin:people", args=[benchmark.pk])
    link = organiser.post(people, {"make_link": ""}, follow=True).context["link"].get_absolute_url()
    assert guest.post(link[:-1] + "x/").status_code == 404
    guest.post(link)
    assert {guest.get(address).status_code for address in pages} == {200}
    assert guest.get(people).status_code == 302
    assert guest.get(judged(bob, board, outputs()).get_absolute_url()).status_code == 200

    assert "only organiser" in organiser.post(people, {"remove": "ada"}, follow=True).text
    organiser.post(people, {"remove": "bob"})
    assert guest.post(link).status_code == 404
    assert {guest.get(address).status_code for address in pages} == {404}
