from math import nan

import pytest

from editrank.agreement.readers import folder
from editrank.errors import RefusalError
from editrank.judges import students
from editrank.protocols import get_protocol
from editrank.training import lora
from editrank.training.examples import Example, teacher_examples
from editrank.training.synthetic import mismatched_examples, synthetic_examples, trick_examples
from judging.models import Judge
from judging.services.judges import backend_options, known_judges, register_judge
from leaderboard.models import Board
from tests.support.files import CASES, outputs, write_rated_set
from tests.support.flows import judged
from tests.support.protocol_sets import write_protocol_set
from tests.support.requests import PROTOCOL


@pytest.fixture
def table(fake, tmp_path, monkeypatch):
    monkeypatch.setattr("editrank.agreement.statistics.RESAMPLES", 20)
    return write_rated_set(tmp_path / "tiny", "model-1", "scores.csv") / "scores.csv"


@pytest.fixture
def distil_lora(command, tiny_base):
    def run(name, *arguments):
        return command("distill", "lora", *arguments, "--name", name, "--base", tiny_base, "--steps", 12, "--json")

    return run


def adapter(name):
    return (students.students_folder(backend_options()) / name / "adapter/adapter_model.safetensors").read_bytes()


def test_no_source_picture_is_in_two_folds_even_across_sets(table, tmp_path):
    again = write_rated_set(tmp_path / "again", "model-1", "scores.csv") / "scores.csv"
    real = teacher_examples([folder.read(one.parent, one) for one in (table, again)], PROTOCOL)
    everything = [*real, *synthetic_examples(real, 0), *mismatched_examples(real, 0), *trick_examples(real, 0)]
    assert len({(example.item.source.sha256, example.fold) for example in everything}) == 6
    assert {example.fold for example in real} == set(range(5))


def test_made_examples_are_seeded(table):
    real = teacher_examples([folder.read(table.parent, table)], PROTOCOL)
    first, again, other = ([one.item.output.load().tobytes() for one in synthetic_examples(real, n)] for n in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0001,Good,model-1,structure,4", "0001,Good,model-1,structure,9", "outside the scale"),
        ("background", "x", "no score"),
    ],
)
def test_a_teacher_on_another_scale_or_other_dimensions_is_refused(table, old, new, message):
    table.write_text(table.read_text().replace(old, new))
    with pytest.raises(RefusalError, match=message):
        teacher_examples([folder.read(table.parent, table)], PROTOCOL)


def test_a_lora_student_learns_and_loads_as_a_judge(distil_lora, command, table, version):
    status, card, _ = distil_lora("pupil", table)
    training = card["entries"][0]["data"]
    assert status == 0
    assert training["held_out_loss_after"] < training["held_out_loss_before"]
    assert len(known_judges()["pupil"].trained_on) < 6
    assert command("report_card", "pupil", "--json")[1] == {key: card[key] for key in ("fingerprint", "entries")}
    report = command("agreement", table, "--judge", "pupil", "--json")[1]
    assert report["fingerprint"] == card["fingerprint"]
    assert report["outputs"] == 18
    assert "already a judge" in distil_lora("pupil", table)[2]


@pytest.mark.slow
def test_an_interrupted_lora_run_goes_on_to_the_same_adapter(distil_lora, table, monkeypatch):
    distil_lora("whole", table)
    steps, real = [], lora._loss

    def counting(logits, *rest):
        steps.extend([1] * logits.requires_grad)
        if len(steps) == 8:
            steps.append(1)
            raise KeyboardInterrupt
        return real(logits, *rest)

    monkeypatch.setattr(lora, "_loss", counting)
    with pytest.raises(KeyboardInterrupt):
        distil_lora("resumed", table)
    assert "resumed" not in known_judges()
    distil_lora("resumed", table)
    assert adapter("resumed") == adapter("whole")
    assert len(steps) - 9 == 12 - 5
    distil_lora("other", table, "--seed", 1)
    assert adapter("other") != adapter("whole")


def test_a_judges_verdicts_on_a_folder_can_teach(distil_lora, table, fake):
    status, card, _ = distil_lora("pupil", table.parent, "--teacher", "fake")
    assert status == 0
    assert fake.calls == 18
    assert card["entries"][1]["name"] == "tiny, rated by a model"


def test_a_judges_verdicts_on_the_site_can_teach(distil_lora, command, ada, board, table, fake):
    judged(ada, board, outputs())
    assert f"there are {len(CASES)}" in distil_lora("pupil", "--teacher", "fake")[2]
    command("import_benchmark", table.parent)
    judged(ada, type(board).objects.latest("pk"), outputs("Beta", range(6), [("add", f"{n:04}") for n in range(6)]))
    assert distil_lora("pupil", "--teacher", "fake")[0] == 0
    assert fake.calls == 10


def test_a_damaged_student_is_left_out_and_the_others_stay(fake):
    (broken := students.students_folder(backend_options()) / "broken").mkdir(parents=True)
    (broken / students.MANIFEST).write_text("{")
    assert "broken" not in known_judges()
    assert "lite" in known_judges()


@pytest.mark.weights
@pytest.mark.slow
def test_a_lite_student_is_reproducible_and_never_learns_what_it_is_measured_on(command, table, monkeypatch):
    monkeypatch.setattr("editrank.training.synthetic.EACH", 1)
    monkeypatch.setattr("editrank.training.fitting.NETWORK_STEPS", 20)
    monkeypatch.setattr("editrank.training.fitting.EXACT_STEPS", 20)
    monkeypatch.setattr("editrank.training.lite.TIMED_OUTPUTS", 1)
    people = table.with_name("people.csv")
    people.write_text(table.read_text().replace("model-1", "r1").replace(",5", ",0"))
    _, card, _ = command("distill", "lite", table, "--name", "one", "--held-out", 2, "--json")
    assert [entry["kind"] for entry in card["entries"]] == ["training", "agreement", "probes", "speed"]

    monkeypatch.setattr("editrank.training.lite.save", None)  # nothing may be extracted again
    _, card, _ = command("distill", "lite", table, "--measure", people, "--name", "two", "--held-out", 2, "--json")
    assert card["entries"][1]["name"] == "tiny, rated by people"
    one, two = (
        (students.students_folder(backend_options()) / name / "head.safetensors").read_bytes()
        for name in ("one", "two")
    )
    assert one == two
    assert command("agreement", table, "--judge", "two", "--sources", 1, "--json")[1]["seen_in_training"] == 3


@pytest.mark.parametrize("key", ["gedit", "unicbench", "ineditbench", "unieditbench-video"])
@pytest.mark.slow
def test_a_lora_student_trains_and_has_a_card_under_another_protocol(
    command, tiny_base, fake, tmp_path, monkeypatch, key
):
    monkeypatch.setattr("editrank.agreement.statistics.RESAMPLES", 5)
    table = write_protocol_set(tmp_path / "set", key, "model-1") / "ratings.csv"

    options = ("--name", "pupil", "--protocol", key)
    status, card, _ = command("distill", "lora", table, *options, "--base", tiny_base, "--steps", 2, "--json")
    training = card["entries"][0]["data"]
    assert status == 0
    assert training["held_out_loss_after"] != training["held_out_loss_before"]
    assert command("report_card", "pupil", "--protocol", key, "--json")[1]["entries"] == card["entries"]


@pytest.mark.slow
def test_a_lora_student_for_a_benchmark_learns_its_boards_wording(table, board, distil_lora, monkeypatch):
    def describe(spec, protocol):
        return {"prompts": [dimension.prompt for dimension in protocol.asked]}

    monkeypatch.setattr("tests.support.fake_judge.FakeSpec.describe", describe)
    wording = {"naturalness": "Is it pretty?"}
    Board.objects.filter(pk=board.pk).update(judge=register_judge("fake", board.version.protocol, wording))

    distil_lora("standard", table)
    distil_lora("reworded", table, "--benchmark", "toy")

    assert Judge.objects.get(name="reworded").prompts == wording
    assert adapter("reworded") != adapter("standard")


def test_each_answer_is_taught_the_score_of_its_own_dimension(tmp_path):
    def targets(key, case, scores):
        protocol = get_protocol(key)
        item = folder.read(write_protocol_set(tmp_path / key, key), None, protocol).items[case, "Good"]
        return lora._target_scores(Example(item, scores, 0), protocol)

    assert targets("gedit", "0", (3, 7)) == [3, 3, 7, 7]
    assert targets("unicbench", "0", (1, 2, 3, 4)) == [1, 2, 3, 4]
    assert targets("unicbench", "5", (1, 2, 3, nan)) == [1, 2, 3]
    assert targets("ineditbench", "2", (nan, nan, nan, nan, nan, 4)) == [4]
