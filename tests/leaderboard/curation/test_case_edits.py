"""A curator's edits of cases, categories and settings, of which none may be lost or made blindly."""

import json

from django.contrib.admin.models import LogEntry
from django.urls import reverse

from benchmarks.models import Benchmark
from leaderboard.models import CaseReport
from tests.support.curator import add_case
from tests.support.files import picture, unpacked
from tests.support.flows import fresh, imported
from tests.support.pages import compact_html


def test_saving_one_language_keeps_the_others_captions_and_source(curator, fake, tmp_path):
    rows = [
        {"id": "1", "category": "add", "language": code, "instruction": text, "source_prompt": text, "source": source}
        for code, text, source in (("en", "A cat", "en.png"), ("cn", "猫", "cn.png"))
    ]
    files = {"cases.json": json.dumps(rows).encode(), "en.png": picture(seed=1), "cn.png": picture(seed=2)}
    draft = curator.start(imported(unpacked(tmp_path / "two", files)).version.benchmark)
    english = draft.cases.get(language="en")
    curator.edit(draft.cases.get(language="cn"), key="2", source_prompt="黑猫", target_prompt="白猫")
    after = fresh(english)
    assert after.key == "2"
    assert after.extras == english.extras
    assert after.source_id == english.source_id


def test_a_second_curator_is_shown_the_firsts_change(curator, version):
    case = curator.start(version.benchmark).cases.first()
    url = reverse("admin:case", args=[case.pk])
    opened = {field.name: field.value() or "" for field in curator.get(url).context["form"]}
    curator.edit(case, instruction="The first's words.")

    refused = curator.post(url, opened | {"instruction": "The second's words."})
    assert "The first&#x27;s words." in refused.text
    assert fresh(case).instruction == "The first's words."
    curator.post(url, {field.name: field.value() or "" for field in refused.context["form"]})
    assert fresh(case).instruction == "The second's words."


def test_a_refused_save_or_an_unconfirmed_retirement_changes_nothing(curator, version):
    draft = curator.start(version.benchmark)
    case = draft.cases.first()
    assert "is missing" in curator.edit(case, instruction="", new_category="fresh").text
    assert "Yes, retire it" in curator.act("retire", [case]).text
    assert draft.categories.count() == 2
    assert draft.cases.count() == 4


def test_renaming_a_frozen_category_is_on_record(curator, client, version):
    url = reverse("admin:benchmarks_category_change", args=[version.categories.first().pk])
    curator.post(url, {"name": "In\u202esert"})
    assert "the category Add was renamed Insert." in client.get("/benchmarks/toy/").text
    assert "Renamed Add to Insert" in curator.curate(version.benchmark).text


def test_a_second_click_on_freeze_is_no_error_and_a_stale_discard_loses_nothing(curator, version):
    benchmark = version.benchmark
    curator.start(benchmark)
    stale = curator.curate(benchmark).context["digest"]
    add_case(curator, benchmark)
    assert "has changed since" in curator.curate(benchmark, discard="", digest=stale).text

    digest = curator.curate(benchmark).context["digest"]
    pages = [curator.curate(benchmark, freeze="", digest=digest) for _ in range(2)]
    assert [message.level_tag for page in pages for message in page.context["messages"]] == ["success"] * 2
    assert LogEntry.objects.filter(change_message__startswith="Froze").count() == 1


def settings_of(curator, benchmark):
    url = reverse("admin:benchmarks_benchmark_change", args=[benchmark.pk])
    form = curator.get(url).context["adminform"].form
    return url, {field.name: field.value() or "" for field in form}


def test_slug_and_protocol_can_change_until_the_first_freeze(curator, fake):
    fields = {"name": "Mine", "slug": "mien", "protocol": "unieditbench-image", "download": "all"}
    curator.post(reverse("admin:benchmarks_benchmark_add"), fields)
    benchmark = Benchmark.objects.get()
    benchmark.draft().categories.create(key="add", name="Add", position=0)
    add_case(curator, benchmark)

    url, fields = settings_of(curator, benchmark)
    assert "sources are not videos" in curator.post(url, fields | {"protocol": "unieditbench-video"}).text
    curator.post(url, fields | {"slug": "mine", "protocol": "gedit"})
    assert fresh(benchmark).slug == "mine"
    assert benchmark.draft().protocol_key == "gedit"
    curator.freeze(benchmark)
    assert not {"slug", "protocol"} & settings_of(curator, benchmark)[1].keys()


def test_stale_settings_do_not_make_a_benchmark_public(curator, version):
    url, fields = settings_of(curator, version.benchmark)
    curator.post(url, fields | {"private": "on", "private_columns": "Answer, my notes"})
    assert "Someone has changed these settings" in curator.post(url, fields).text
    benchmark = fresh(version.benchmark)
    assert benchmark.private is True
    assert benchmark.private_columns == ["answer", "my_notes"]


def test_a_report_is_counted_on_the_admins_home_and_closed_on_its_page(curator, version):
    report = version.cases.first().reports.create(text="Blurred.")
    assert "1 open report<" in compact_html(curator.get("/admin/"))
    url = reverse("admin:leaderboard_casereport_change", args=[report.pk])
    assert "Close this report" in curator.get(url).text
    curator.post(url, {"close": ""})
    assert CaseReport.objects.get().closed_at is not None
