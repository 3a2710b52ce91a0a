"""`reid transfer`"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from airsim_capture import InputError, JsonFlag, progress_bar, show_note, show_result
from reid.cli import options

if TYPE_CHECKING:
    from reid.results.transfer import Transfer
    from reid.training.recipe import Budget

_BUDGET = re.compile(r"\s*([0-9]{1,6}(?:\.[0-9]+)?)\s*(min(?:utes?)?|epochs?)\s*", re.IGNORECASE)


def transfer(
    real: Annotated[Path, typer.Argument(metavar="REAL", help="A real data set, with training and test people.")],
    synthetic_test: Annotated[
        Path, typer.Option(metavar="DATA", help="Other synthetic people, over a wide range of distances.")
    ],
    out: options.ReportOption,
    synthetic: Annotated[
        list[Path] | None, typer.Option(metavar="DATA", help="Synthetic people to train on; may be repeated.")
    ] = None,
    arm: Annotated[
        list[str] | None, typer.Option(metavar="ARM=MODEL", help="A finished model for an arm; may be repeated.")
    ] = None,
    budget: Annotated[
        list[str] | None,
        typer.Option(metavar="[ARM=]AMOUNT", help="As 15min or 3epochs, for one arm or all.  [default: the recipe's]"),
    ] = None,
    skip: Annotated[list[str] | None, typer.Option(metavar="ARM", help="Leave an arm out; may be repeated.")] = None,
    recipe: Annotated[str, typer.Option(metavar="NAME|FILE", help="As in `reid train`.")] = "accurate",
    init: Annotated[str, typer.Option(metavar="hub|none|FILE", help="As in `reid train`.")] = "hub",
    seed: Annotated[int, typer.Option(min=0, max=2**32, metavar="S", help="As in `reid train`.")] = 0,
    attributes: options.AttributesOption = None,
    protocol: options.ProtocolOption = None,
    areas: Annotated[
        str | None, typer.Option(metavar="LIST", help="To shrink the real queries to.  [default: 0.25,0.09,0.04,0.01]")
    ] = None,
    gallery_data: Annotated[
        Path | None, typer.Option(metavar="DATA", help="For the synthetic test, as in `reid robustness`.")
    ] = None,
    degrade: Annotated[
        str | None, typer.Option(metavar="PROFILE", help="For the synthetic test, as in `reid robustness`.")
    ] = None,
    preprocess: options.PreprocessOption = None,
    device: options.DeviceOption = "auto",
    precision: options.PrecisionOption = options.Precision.AUTO,
    no_cache: options.NoCacheFlag = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Train anew the arms whose data or settings have changed.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Report what synthetic training is worth on real people, and for which attributes the simulator predicts reality.

    The arms are backbone (untrained), synthetic, real, synthetic+10 and synthetic+100 (synthetic, then that percentage
    of the real labels); real-10 is added if --arm or --budget names it. Those that are not given are trained. If it is
    stopped, run the same command again to carry on.

    \b
    Example:
      reid transfer Market-1501 --synthetic street.h5 --synthetic-test far.h5 --budget 15min --out transfer
    """
    from reid.data.opening import open_data
    from reid.experiments.robustness import RobustnessOptions
    from reid.experiments.transfer import TransferOptions, run_transfer
    from reid.experiments.transfer_arms import ArmPlan
    from reid.features.cache import FeatureCache
    from reid.models.devices import choose_device
    from reid.models.loading import is_onnx
    from reid.report.pages import PAGE_NAME
    from reid.training.recipe import load_recipe

    budgets = {name: _budget(text) for name, text in _by_arm(budget, "--budget").items()}
    paths = {name: Path(text).expanduser() for name, text in _by_arm(arm, "--arm").items()}
    if "" in paths:
        raise InputError(f"--arm {paths['']} does not say which arm it is. Write it as --arm real={paths['']}.")
    settings = load_recipe(recipe)
    plan = ArmPlan(
        synthetic=[open_data(path) for path in synthetic or ()],
        recipe=settings.model_copy(update={"budget": budgets.pop("", settings.budget)}),
        device=choose_device(device, precision.value),
        init=init,
        seed=seed,
        budgets=budgets,
        given={
            name: options.open_model(path, device, precision, preprocess if is_onnx(path) else None)
            for name, path in paths.items()
        },
        skipped=skip or (),
        overwrite=overwrite,
    )
    sweep = RobustnessOptions(gallery_data=options.open_optional(gallery_data), camera=options.open_camera(degrade))
    cache = None if no_cache else FeatureCache.default()
    study = TransferOptions(plan, open_data(synthetic_test), sweep, options.parse_areas(areas), cache)
    results = run_transfer(open_data(real, attributes, protocol), study, out, progress_bar, show_note)
    show_result(f"{_text(results)}\n\nReport: {out / PAGE_NAME}", results.model_dump(), as_json)


def _by_arm(entries: list[str] | None, option: str) -> dict[str, str]:
    """An entry that names no arm goes under ""."""
    pairs = [entry.split("=", 1) if "=" in entry else ["", entry] for entry in entries or ()]
    by_arm = {name.strip().casefold(): text for name, text in pairs}
    if len(by_arm) < len(pairs):
        raise InputError(f"{option} is given twice for one arm. Keep one.")
    return by_arm


def _budget(text: str) -> "Budget":
    from reid.training.recipe import Budget

    if not (match := _BUDGET.fullmatch(text)) or not float(match[1]):
        raise InputError(f"--budget {text!r:.60} is no amount of training. Write it as 15min, or real=3epochs.")
    return Budget(minutes=float(match[1])) if match[2].lower().startswith("m") else Budget(epochs=float(match[1]))


def _text(results: "Transfer") -> str:
    from reid.report.wording import ARM_LABELS

    lines = [f"{'On ' + results.real_data[:36]:40}{'Rank-1':>8}{'mAP':>8}{'upper':>8}{'lower':>8}"]
    for arm in results.arms:
        scores = arm.rank1, arm.map, arm.upper_color_accuracy, arm.lower_color_accuracy
        lines.append(
            f"{ARM_LABELS[arm.name]:40}" + "".join(f"{'n/a':>8}" if it is None else f"{it:8.1%}" for it in scores)
        )
    real = results.real
    setting = f"{real.identities:,} people; chance is Rank-1 {real.chance_rank1:.1%}. {real.protocol_description}"
    return "\n".join([*lines, setting, "", *results.findings[1:]])
