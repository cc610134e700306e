"""Files shaped like the authors' files of prompts. The texts are ours, and are pinned in the place of theirs."""

import hashlib

from editrank.judges.prompts.script import known_scripts

TEXTS = {
    "gedit": {
        "_context_no_delimit": 'Answer as {"score": [...]}.',
        "_prompts_0shot_two_image_edit_rule": "Two pictures follow.",
        "_prompts_0shot_tie_rule_SC": "[sc] <instruction>",
        "_prompts_0shot_rule_PQ": "[pq]",
    },
    "unicbench": {
        **{f"_prompts_{key}": f"[{key}] <instruction>" for key in ("if", "nc", "vq")},
        "_prompts_ra": "[ra] <instruction> <reasoning_points>",
    },
    "ineditbench": {
        "prompt_appearance_consistency": "[appearance_consistency] {Instruction}",
        "prompt_perceptual_quality": "[perceptual_quality]",
        "prompt_semantic_consistency": "[semantic_consistency] {Instruction}",
        "prompt_logical_coherence": "[logical_coherence] {Instruction}",
        "prompt_scientific_plausibility": "[scientific_plausibility] {Instruction} | {Checklist}",
        "prompt_process_plausibility": "[process_plausibility] 1: {Instruction_A} 2: {Instruction_B}",
    },
}


def pin_stand_ins(folder, monkeypatch, texts=TEXTS):
    """Returns the variables that name the files."""
    variables = {}
    for protocol, constants in texts.items():
        file, path = known_scripts()[protocol].file, folder / f"{protocol}_prompts.py"
        path.write_text("".join(f"{name} = {text!r}\n" for name, text in constants.items()))
        for name, text in constants.items():
            monkeypatch.setitem(file.constants, name, hashlib.sha256(text.encode()).hexdigest())
        variables[file.variable] = str(path)
    return variables


def reply_with(protocol, score):
    """In the form that the benchmark's prompt asks for."""
    forms = {
        "gedit": '{"score": %s, "reasoning": "It is so."}',
        "unicbench": '```json\n{"score": %s, "reason": "It is so."}\n```',
        "ineditbench": "It is so.\n\n**Final Score:** %s",
    }
    return forms[protocol] % (score,)
