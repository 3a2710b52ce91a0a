"""`reid hub`, `reid hub export` and `reid hub publish`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from airsim_capture import InputError, JsonFlag, OverwriteFlag, progress_bar, show_note, show_result
from reid.cli import fog_options as fog
from reid.cli import options
from reid.extras import naming_missing_extra

DEFAULT_URL = f"http://{fog.LOOPBACK}:{fog.HUB_PORT}"


def hub_commands() -> typer.Typer:
    commands = typer.Typer(rich_markup_mode=None)
    commands.callback(invoke_without_command=True)(naming_missing_extra()(hub))
    for command in (export, publish):
        commands.command()(naming_missing_extra()(command))
    return commands


def hub(
    context: typer.Context,
    port: fog.PortOption = fog.HUB_PORT,
    host: fog.HostOption = fog.LOOPBACK,
    token_file: fog.OwnTokenOption = None,
    state: Annotated[Path, Option(metavar="DIR", help="For the database and the release.")] = Path("hub-state"),
    expire_after: Annotated[
        str | None,
        Option(metavar="TIME", help="Delete sightings of this age, as 90min or 30d.  [default: as last time, or 7d]"),
    ] = None,
    tls_cert: fog.CertificateOption = None,
    tls_key: fog.KeyOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Store the sightings of any number of edges, and show them on a live page.

    \b
    Example:
      reid hub --state hub-state --expire-after 7d
    """
    if command := context.invoked_subcommand:
        if token_file or tls_cert or expire_after or as_json or (host, port) != (fog.LOOPBACK, fog.HUB_PORT):
            raise InputError(f"Put the options after `{command}`. See `reid hub {command} --help`.")
        return
    from reid.fog.hub import hub_app, open_hub
    from reid.fog.serving import Listener
    from reid.fog.tokens import own_token

    keep_s = None if expire_after is None else fog.parse_duration_s(expire_after, "--expire-after")
    listener, token_file = Listener(host, port, tls_cert, tls_key), fog.token_path(token_file)
    token = own_token(token_file)
    with open_hub(state, keep_s, show_note) as opened:
        app, hours = hub_app(opened, token), opened.sightings.keep_s / 3600
        fog.announce(
            listener, f"The hub's page is at {listener.url}\nSightings expire after {hours:.4g} h.", token_file, as_json
        )
        listener.serve(app)


def export(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to make.")],
    hub: fog.HubOption = DEFAULT_URL,
    token_file: fog.TokenOption = None,
    ca_file: fog.CaOption = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Fetch a running hub's sightings, with a table of the matched crops for `reid train`.

    The identities in it are the model's own matches, so look them over first.

    \b
    Example:
      reid hub export --out seen
      reid train people.h5 seen/model-labelled.csv --init model --out model-2
    """
    from reid.fog.client import Peer
    from reid.fog.retraining import LABELLED_NAME, export_sightings

    with Peer(hub, fog.token_path(token_file), ca_file) as peer:
        done = export_sightings(peer, out, overwrite, progress_bar)
    table, labelled = out / LABELLED_NAME, len(done.labelled)
    text = (
        f"Exported {done.sightings:,} sightings and {done.pictures:,} crops to {out}.\n"
        f"For training: {table}, with the {labelled:,} crops that the model matched"
    )
    fields = {"out": out, "sightings": done.sightings, "pictures": done.pictures, "labelled": labelled, "table": table}
    show_result(text, fields, as_json)


def publish(
    index: fog.IndexOption,
    model: fog.IndexModelOption = None,
    hub: fog.HubOption = DEFAULT_URL,
    token_file: fog.TokenOption = None,
    ca_file: fog.CaOption = None,
    uncalibrated: Annotated[
        bool, Option("--uncalibrated", help='Allow a model without a threshold for "no match".')
    ] = False,
    preprocess: options.PreprocessOption = None,
    attribute_model: options.AttributeModelOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Send a model and its index to a running hub. Every edge then swaps both at once, while it goes on answering.

    \b
    Example:
      reid hub publish --model model-2 --index gallery-2
    """
    from reid.fog import publishing
    from reid.fog.client import Peer
    from reid.search.index import open_index

    with Peer(hub, fog.token_path(token_file), ca_file) as peer:
        peer.call("GET", "/release")  # A wrong address or token should show before the model is loaded.
        opened = open_index(index)
        loaded = options.open_index_model(opened, model, "cpu", options.Precision.AUTO, preprocess, attribute_model)
        release = publishing.publish(peer, loaded, index, uncalibrated)
    text = f"Published release {release['id'][:8]}: {release['model']}, with {release['crops']:,} crops."
    show_result(f"{text} The hub's page shows which edges have it.", release, as_json)
