"""Give each benchmark its own rows for the models that its organiser ran, and say who took each decision."""

from typing import Any

from django.db import migrations
from django.db.models import Q

DECISIONS = ["verify", "unverify", "hide", "show", "retry", "unreadable"]


def holders_of(apps: Any, codename: Any) -> Any:
    """The users who have a permission on the whole site."""
    granted = Q(user_permissions__codename=codename) | Q(groups__permissions__codename=codename)
    return apps.get_model("leaderboard.User").objects.filter(Q(is_superuser=True) | granted)


def mark_organisers_decisions(apps: Any, schema_editor: Any) -> None:
    decisions = apps.get_model("leaderboard.Event").objects.filter(kind__in=DECISIONS, actor__isnull=False)
    decisions.exclude(actor__in=holders_of(apps, "change_submission")).update(by_organiser=True)


def split_baselines(apps: Any, schema_editor: Any) -> None:
    editors = apps.get_model("leaderboard.Editor").objects
    all_benchmarks = apps.get_model("benchmarks.Benchmark").objects

    for editor in list(editors.filter(submissions__by_organiser=True).distinct()):
        baselines = editor.submissions.filter(by_organiser=True)
        ran_it = Q(versions__submissions__in=baselines) | Q(challenge__final__versions__submissions__in=baselines)
        benchmarks = list(all_benchmarks.filter(ran_it, final_of=None).distinct().order_by("pk"))
        grant = last_grant(apps, editor)

        # The oldest benchmark comes last, so that it can keep the row, and with it the address of the model's page.
        for benchmark in reversed(benchmarks):
            split_off(apps, editor, benchmark, grant)

    # What is left of the site's own rows has no baseline, so there is nothing to claim.
    editors.filter(benchmark=None, unclaimed=True, submissions=None).delete()
    editors.filter(benchmark=None).update(unclaimed=False)
    apps.get_model("leaderboard.Claim").objects.filter(editor__benchmark=None).delete()


def last_grant(apps: Any, editor: Any) -> Any:
    """The line of a benchmark's history that gave this model away. There is none if an admin set its owners."""
    granting = Q()
    for name in [editor.name, *editor.former_names.values_list("name", flat=True)]:
        granting |= Q(change_message__startswith=f"Gave {name} to ")

    history = apps.get_model("admin.LogEntry").objects.filter(granting, content_type__model="benchmark")
    return history.order_by("pk").last()


def claim_holds(apps: Any, grant: Any, benchmark: Any, own_entries: Any) -> bool:
    """Whether a model's owners keep the baseline on this benchmark."""
    if grant is None or grant.object_id == str(benchmark.pk):
        return True

    organises_it = benchmark.memberships.filter(user=grant.user_id, role="organiser").exists()
    if organises_it or holders_of(apps, "change_membership").filter(pk=grant.user_id).exists():
        return True

    # Someone else has vouched for the owner, who has since published here under the name.
    was_self_granted = grant.change_message.endswith(f" to {grant.user.username}.")
    return own_entries.exists() and not was_self_granted


def split_off(apps: Any, editor: Any, benchmark: Any, grant: Any) -> None:
    """Move a model's entries on one benchmark to a row of that benchmark.

    All that was ever public moves together, so that boards and their permanent links keep their rows.
    """
    on_benchmark = Q(version__benchmark=benchmark) | Q(version__benchmark__final_of__benchmark=benchmark)
    submissions = editor.submissions.filter(on_benchmark)
    ever_public = submissions.filter(Q(published_at__isnull=False) | Q(events__kind="publish"))

    owners = list(editor.owners.all())
    keeps_owners = bool(owners) and claim_holds(apps, grant, benchmark, ever_public.filter(by_organiser=False))
    moving_ids = list((submissions if keeps_owners else ever_public).values_list("pk", flat=True))

    # An owner who loses the baseline is left with a claim, for this benchmark's organiser to decide.
    claims = dict(editor.claims.values_list("user", "evidence"))
    if not keeps_owners:
        claims |= {owner.pk: "Another benchmark's organiser has accepted this claim." for owner in owners}

    if editor.submissions.exclude(pk__in=moving_ids).exists():
        local = type(editor).objects.create(name=editor.name, key=editor.key, benchmark=benchmark)
        editor.submissions.filter(pk__in=moving_ids).update(editor=local)
        editor.attempts.filter(benchmark=benchmark).update(editor=local)
    else:
        local = editor
        editor.former_names.update(renamed_to=None)

    local.benchmark = benchmark
    local.was_public = True
    local.unclaimed = not keeps_owners
    local.save()
    local.owners.set(owners if keeps_owners else [])
    for user_id, evidence in claims.items():
        local.claims.get_or_create(user_id=user_id, defaults={"evidence": evidence})


class Migration(migrations.Migration):
    dependencies = [
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("leaderboard", "0023_baselines_of_one_benchmark_and_invitations"),
    ]

    operations = [
        migrations.RunPython(mark_organisers_decisions, migrations.RunPython.noop),
        migrations.RunPython(split_baselines, migrations.RunPython.noop),
    ]
