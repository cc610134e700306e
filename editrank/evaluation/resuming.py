"""Making sure that the outputs in a folder are the same model's, before a run goes on from them."""

import logging
from collections import defaultdict

from editrank.errors import EditRefusedError, InputError
from editrank.evaluation.editors import NoOutputError
from editrank.evaluation.making import Output, outputs_of
from editrank.evaluation.run_folder import AFRESH, RunFolder
from editrank.media.inputs import Media, as_media
from editrank.progress import Progress

logger = logging.getLogger(__name__)

#: To know a model again, one kept output of every few is made anew. In a long run, about a dozen are.
_FEW = 4
_DOZEN = 12


def keep_unchecked(run: RunFolder) -> None:
    """Keep the outputs on the caller's word."""
    identity = run.maker.identity
    is_proven = identity.is_proof and identity.digest == run.record.model_digest
    run.record.may_be_mixed |= not is_proven


def check_same_model(run: RunFolder, progress: Progress) -> None:
    """Refuse to go on, unless the model's identity proves it the same or it makes kept outputs again."""
    identity = run.maker.identity
    record = run.record
    looks_the_same = identity.digest == record.model_digest
    if looks_the_same and identity.is_proof and not record.may_be_mixed:
        return

    # Outputs outside this run's part count too, since a later run may add them all up.
    kept = [output for output in outputs_of(run.benchmark.all_cases) if run.path(*output).exists()]
    if not kept and not looks_the_same:
        raise _not_shown(run, "They answer none of these cases, and may be for another language.")

    # Other weights change every output, but other code may change only a few.
    has_other_code = record.model_digest and identity.digest and not looks_the_same and not identity.is_proof
    if has_other_code:
        message = "The model's code has changed, so its kept outputs are made again to compare them. %s"
        logger.warning(message, "resume=True (--resume) skips that.")
    checks = kept if has_other_code or record.may_be_mixed else _sample_of(run, kept)

    for done, output in enumerate(checks):
        progress("Checking the model", done, len(checks))
        if not _is_same(_make_again(run, output), _kept(run, output)):
            reason = f"It now makes another output for {output.case.name}, so it is another model or has no seed."
            raise _not_shown(run, reason)
    record.may_be_mixed = False


def _make_again(run: RunFolder, output: Output) -> Media:
    try:
        return run.make(output)
    except (NoOutputError, EditRefusedError) as error:
        raise _not_shown(run, f"It now fails on {output.case.name} ({str(error)[:300]}).") from error


def _sample_of(run: RunFolder, kept: list[Output]) -> list[Output]:
    """Choose outputs that are spread over each category."""
    by_category: dict[str, list[Output]] = defaultdict(list)
    for output in kept:
        by_category[output.case.category].append(output)

    step = max(_FEW, len(kept) // _DOZEN)
    sample = []
    for outputs in by_category.values():
        for start in range(0, len(outputs), step):
            sample += _telling_outputs(run, outputs[start : start + step])
    return sample


def _telling_outputs(run: RunFolder, outputs: list[Output]) -> list[Output]:
    """The first that changed its source. Any model can copy, so if none did, it takes them all to know this one."""
    for output in outputs:
        if not _is_same(_kept(run, output), output.case.source):
            return [output]
    return outputs


def _kept(run: RunFolder, output: Output) -> Media:
    return as_media(run.path(*output), "The kept output", run.benchmark.protocol.medium)


def _not_shown(run: RunFolder, reason: str) -> InputError:
    return InputError(
        f"{run.folder} holds outputs that may not be this model's. {reason} "
        f"If they are, go on with resume=True (--resume). If not, {AFRESH}."
    )


def _is_same(one: Media, other: Media) -> bool:
    """Whether two files are equal, or are pictures with equal pixels. Two checkpoints can differ by very little."""
    if one.sha256 == other.sha256:
        return True
    if one.clip:
        return False

    try:
        first, second = one.load(), other.load()
    except InputError:
        return False
    return first.size == second.size and first.tobytes() == second.tobytes()
