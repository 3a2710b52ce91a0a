"""`reid export`"""

from pathlib import Path
from typing import Annotated

import typer

from airsim_capture import JsonFlag, OverwriteFlag, show_result
from reid.cli import options


def export(
    model: options.ModelOption,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to make.")],
    int8: Annotated[
        list[Path] | None,
        typer.Option(metavar="DATA", help="Quantise, with the data that the model was trained on; may be repeated."),
    ] = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Export a model as ONNX. The folder works as a --model everywhere, on OpenVINO and without torch.

    \b
    Example:
      reid export --model model --int8 people.h5 --out model-int8
    """
    from reid.data.opening import open_data
    from reid.training.export import export_model

    result = export_model(model, out, [open_data(path) for path in int8 or ()], overwrite)
    show_result(f"Exported {model} to {out}, in {result.weights}.", {"out": out, "weights": result.weights}, as_json)
