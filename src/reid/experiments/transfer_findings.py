"""What a transfer study found, in sentences that `reid range` can quote."""

import math

from reid.report.wording import AGREEMENT_LABELS, ARM_LABELS
from reid.results.scores import Interval
from reid.results.transfer import Agreement, Curve, Transfer


def transfer_findings(results: Transfer) -> list[str]:
    scores = "; ".join(f"{ARM_LABELS[arm.name].lower()} {arm.rank1:.1%}" for arm in results.arms)
    findings = [f"Rank-1 on {results.real_data}: {scores}.", *_same_model(results)]
    findings.append(f"How identity fades as people get smaller: {_in_words(results.identity)}.")
    for outcome, label in AGREEMENT_LABELS.items():
        if names := [name for name, it in results.attributes.items() if it.outcome == outcome]:
            findings.append(f"{label}: {', '.join(names)}.")
    return findings


def _same_model(results: Transfer) -> list[str]:
    """The step that a synthetic figure leaves out: one model, from synthetic people to real ones of that size."""
    if results.common_heights_px is None:
        return []
    sentences = []
    for simulated in (it for it in results.curves if it.tested_on == "synthetic"):
        actual = next(it for it in results.curves if (it.arm, it.tested_on) == (simulated.arm, "real"))
        first, second = (_ends(it, results.common_heights_px) for it in (simulated, actual))
        sentences.append(
            f"The {simulated.arm}-only model's Rank-1 goes {first} among {results.synthetic.identities:,} synthetic "
            f"people, and {second} among {results.real.identities:,} real ones."
        )
    return sentences


def _ends(curve: Curve, heights_px: Interval) -> str:
    far, near = (min(curve.points, key=lambda it: abs(math.log(it.pixel_height / end))) for end in heights_px)
    return "from " + " to ".join(f"{it.rank1.value:.1%} at {it.pixel_height:.0f} px" for it in (near, far))


def _in_words(it: Agreement) -> str:
    if it.outcome == "cannot_tell":
        return f"cannot tell ({it.reason})"
    return (
        f"{AGREEMENT_LABELS[it.outcome].lower()} it. At {it.pixel_height:.0f} px, where they differ most, Rank-1 keeps "
        f"{it.synthetic_kept:.0%} of its margin over chance in simulation and {it.real_kept:.0%} in reality"
    )
