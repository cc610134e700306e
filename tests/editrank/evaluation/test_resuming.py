"""A folder of outputs belongs to one model, and its kept scores to one hosted judge."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from PIL import Image

import editrank
from editrank.evaluation.editors.function import code_digest
from editrank.judges.base import Bill
from tests.support import downloads
from tests.support.editing import editor, random_editor, scoring
from tests.support.fake_judge import overall
from tests.support.files import write_benchmark

WAYS_ON = r"resume=True \(--resume\).*overwrite=True \(--overwrite\)"


class Checkpoint:
    """A model whose code stays the same while its weights change."""

    def __init__(self, **scores):
        self.scores = {"add": 3, "remove": 3, "light": 3} | scores
        self.calls = 0

    def __call__(self, image, instruction):
        self.calls += 1
        return scoring(self.scores[instruction.split()[0]], seed=instruction)


@pytest.fixture
def evaluate(judge, toy, tmp_path):
    return partial(editrank.evaluate, benchmark=toy, judge=judge, out=tmp_path / "run", progress=False)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (editor(3), editor(1)),
        (editor(3), editor(lambda number: 1 if number == 5 else 3)),
        (lambda image, text: scoring(3), lambda image, text: scoring(1 if text.endswith("5") else 3)),
        (Checkpoint(), Checkpoint(light=1)),
        (Checkpoint(), Checkpoint(add=3.02)),
    ],
    ids=["closure", "closure, one case", "lambda, one case", "weights, one category", "weights, one level"],
)
def test_another_model_never_gets_the_first_ones_score(evaluate, judge, toy, first, second):
    first_score = evaluate(first).overall
    with pytest.raises(editrank.InputError, match=WAYS_ON):
        evaluate(second)

    assert evaluate(first).overall == first_score
    assert evaluate(second, overwrite=True).overall == editrank.evaluate(second, toy, judge).overall


def test_two_models_cannot_share_a_folder_by_taking_different_parts(evaluate):
    evaluate(Checkpoint(), categories=["add"])
    with pytest.raises(editrank.InputError, match="another output for add/"):
        evaluate(Checkpoint(add=1), categories=["remove"])


def test_two_models_cannot_share_a_folder_by_taking_different_languages(evaluate, tmp_path):
    folder = downloads.gedit(tmp_path / "gedit")
    english, chinese = (editrank.load_benchmark(folder, language=code) for code in ("en", "zh"))

    def edit(image, instruction):
        return scoring(3)

    evaluate(edit, benchmark=english)
    with pytest.raises(editrank.InputError, match="another language"):
        evaluate(lambda image, instruction: scoring(1), benchmark=chinese)
    assert evaluate(edit, benchmark=chinese).lacking == []


def test_an_output_that_only_copies_its_source_is_not_taken_as_a_sign(evaluate):
    scores = [3]

    def edit(image, instruction):
        return scoring(scores[0]) if instruction.endswith("4") else image

    evaluate(edit)
    scores[0] = 1
    with pytest.raises(editrank.InputError, match="another output for add/0004"):
        evaluate(edit)


def test_a_model_that_has_copied_every_source_is_checked_on_all_of_them(evaluate):
    changed = []

    def edit(image, instruction):
        return scoring(1) if instruction[-4:] in changed else image

    evaluate(edit)
    changed.append("0003")
    with pytest.raises(editrank.InputError, match="another output for add/0003"):
        evaluate(edit)


def test_a_folder_that_was_mixed_on_the_callers_word_never_passes_as_one_model(evaluate):
    class Patchy(Checkpoint):
        def __call__(self, image, instruction):
            return scoring(self.scores.get(instruction[-4:], 3), seed=instruction)

    evaluate(Patchy(**{"0002": 1}))
    evaluate(Patchy(), resume=True)
    with pytest.raises(editrank.InputError, match="another output for add/0002"):
        evaluate(Patchy())


def test_a_new_rubric_keeps_the_outputs_and_a_new_instruction_does_not(evaluate, tmp_path):
    folder = write_benchmark(tmp_path / "cases")
    evaluate(Checkpoint(), benchmark=folder)
    assert evaluate(Checkpoint(), benchmark=editrank.load_benchmark(folder, protocol="gedit")).lacking == []

    table = folder / "cases.jsonl"
    table.write_text(table.read_text().replace("add thing", "add hat"))
    with pytest.raises(editrank.InputError, match="for other cases"):
        evaluate(Checkpoint(), benchmark=folder)


def test_black_outputs_and_settings_that_the_model_does_not_get_are_named(evaluate, caplog):
    evaluate(lambda image, text, steps=1: Image.new("RGB", image.size), settings={"steps": 20}, limit=1)

    assert "is all black" in caplog.text
    assert "edit gets steps=1 and not 20" in caplog.text


def test_the_same_model_resumes_after_one_check_a_category(evaluate, backend):
    evaluate(Checkpoint(), limit=5)
    model = Checkpoint()

    assert evaluate(model).overall == overall(3)
    assert model.calls == 3 + 7
    assert backend.calls == 12


def test_other_code_that_makes_the_same_outputs_resumes(evaluate, caplog):
    evaluate(Checkpoint(), limit=5)
    assert evaluate(editor(3)).overall == overall(3)
    assert "code has changed" in caplog.text


def test_a_model_without_a_seed_goes_on_only_if_it_is_vouched_for(evaluate):
    random.seed(0)
    edit = partial(random_editor, strength=5)
    first = evaluate(edit)

    with pytest.raises(editrank.InputError, match=f"has no seed.*{WAYS_ON}"):
        evaluate(edit)
    assert evaluate(edit, resume=True).overall == first.overall


def test_a_model_that_fails_its_check_is_refused(evaluate):
    evaluate(editor(3))
    with pytest.raises(editrank.InputError, match=r"now fails on add/0000 \(ZeroDivisionError"):
        evaluate(lambda image, instruction: 1 / 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"resume": True, "overwrite": True}, "Choose one"), ({"resume": True, "out": None}, "needs the folder")],
)
def test_resume_is_refused_where_it_could_do_nothing(evaluate, arguments, message):
    with pytest.raises(editrank.InputError, match=message):
        evaluate(editor(3), **arguments)


def test_a_record_without_the_models_hash_still_resumes(evaluate, backend):
    record_path = evaluate(editor(3), limit=5).folder / "run.json"
    record = json.loads(record_path.read_text())
    del record["model_digest"]
    record_path.write_text(json.dumps(record))

    with pytest.raises(editrank.InputError, match=WAYS_ON):
        evaluate(editor(1))
    assert evaluate(editor(3)).overall == overall(3)
    assert backend.calls == 12


def test_a_second_run_waits_for_the_first_and_is_then_refused(evaluate, monkeypatch):
    has_started = threading.Event()
    is_waiting = threading.Event()
    monkeypatch.setattr("editrank.evaluation.generating.logger.warning", lambda *words: is_waiting.set())

    def slow(image, instruction):
        has_started.set()
        assert is_waiting.wait(60)
        return scoring(3)

    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(evaluate, slow)
        assert has_started.wait(60)
        with pytest.raises(editrank.InputError, match=WAYS_ON):
            evaluate(editor(1))

    assert first.result().overall == overall(3)


def test_a_result_does_not_pass_on_outputs_that_have_replaced_its_own(evaluate, tmp_path):
    first = evaluate(editor(3))
    second = evaluate(editor(1), overwrite=True)

    with pytest.raises(editrank.InputError, match="has changed since"):
        second.save_report(tmp_path / "report.html", first)
    with pytest.raises(editrank.InputError, match="has changed since"):
        first.submit("http://127.0.0.1:1")


def test_the_hash_of_code_follows_its_constants_and_helpers_but_not_its_comments():
    def digest_of(source):
        module = {"__name__": "model"}
        exec(source, module)
        return code_digest(module["edit"])

    source = "ANGLE = 90\ndef turn(image): return image.rotate(ANGLE)\ndef edit(image, text): return turn(image)"
    assert digest_of(source) == digest_of(f"# A comment.\n\n{source}")
    assert digest_of(source) != digest_of(source.replace("90", "91"))
    assert digest_of(source) != digest_of(source.replace("rotate", "reduce"))


@pytest.fixture
def hosted(backend):
    """Loads the fake judge as one that a host serves with the given model."""
    backend.check_cap = lambda spent: None
    backend.take_bill = Bill

    def load(model):
        backend.served_by = {model}
        return editrank.load_judge("fake")

    return load


def test_a_swap_of_the_hosted_judge_is_refused_on_resuming(evaluate, hosted):
    evaluate(editor(3), judge=hosted("first"), categories=["add"])
    for categories in ([], ["remove"]):
        with pytest.raises(editrank.RefusalError, match="served by first, and is now served by second"):
            evaluate(editor(3), judge=hosted("second"), categories=categories)

    assert evaluate(editor(3), judge=hosted("second"), categories=["add"]).served_by == "first"
    assert evaluate(editor(3), judge=hosted("first")).served_by == "first"
    assert evaluate(editor(3), judge=hosted("second"), overwrite=True).served_by == "second"


def test_another_server_must_be_vouched_for_on_resuming(evaluate, hosted, backend):
    vars(backend).update(address_digest="first", address_accepted=False, settings_prefix="X_", check=print)
    evaluate(editor(3), judge=hosted("same"), limit=5)

    backend.address_digest = "second"
    with pytest.raises(editrank.RefusalError, match="X_ACCEPT_ADDRESS"):
        evaluate(editor(3), judge=hosted("same"))

    backend.address_accepted = True
    assert evaluate(editor(3), judge=hosted("same")).lacking == []


def test_a_hosted_judges_scores_that_name_no_model_are_asked_anew(evaluate, hosted, backend, caplog):
    path = evaluate(editor(3), judge=hosted("first"), limit=5).folder / ".scores.jsonl"
    lines = [json.loads(line)[:2] for line in path.read_text().splitlines() if line]
    path.write_text("\n".join(map(json.dumps, lines)))

    assert evaluate(editor(3), judge=hosted("second")).served_by == "second"
    assert backend.calls == 5 + 12
    assert caplog.text.count("asked anew") == 1
