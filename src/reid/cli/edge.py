"""`reid edge`"""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

from typer import Option

from airsim_capture import InputError, JsonFlag, show_note
from reid.cli import fog_options as fog
from reid.cli import options


def edge(
    index: fog.IndexOption,
    model: fog.IndexModelOption = None,
    port: fog.PortOption = fog.EDGE_PORT,
    host: fog.HostOption = fog.LOOPBACK,
    token_file: fog.OwnTokenOption = None,
    false_accepts: fog.FalseAcceptsOption = 0.01,
    threshold: fog.ThresholdOption = None,
    keep: options.KeepOption = 0.98,
    queue: Annotated[int, Option(min=1, metavar="N", help="Crops in hand, beyond which the answer is 429.")] = 1024,
    hub: Annotated[str | None, Option(metavar="URL", help="Report to this hub, and take up its releases.")] = None,
    hub_token_file: Annotated[Path | None, Option(metavar="FILE", help="[default: --token-file]")] = None,
    name: Annotated[str | None, Option(help="On the hub's page.  [default: this machine's, and the port]")] = None,
    state: Annotated[
        Path, Option(metavar="DIR", help="With --hub: for unsent sightings and releases. One for each edge.")
    ] = Path("edge-state"),
    outbox_mb: Annotated[
        int, Option(min=1, metavar="MB", help="Of unsent sightings, beyond which the answer is 429.")
    ] = 1024,
    send_crops: fog.SentCropsOption = fog.SentCrops.MATCHED,
    send_embeddings: Annotated[bool, Option("--send-embeddings", help="Send the hub each embedding too.")] = False,
    pinned: Annotated[bool, Option("--pinned", help="Keep this model and index, whatever the hub publishes.")] = False,
    tls_cert: fog.CertificateOption = None,
    tls_key: fog.KeyOption = None,
    ca_file: fog.CaOption = None,
    preprocess: options.PreprocessOption = None,
    attribute_model: options.AttributeModelOption = None,
    device: options.DeviceOption = "auto",
    precision: options.PrecisionOption = options.Precision.AUTO,
    as_json: JsonFlag = False,
) -> None:
    """Match the crops that come to POST /match against an index, and report them to a hub if there is one.

    \b
    Examples:
      reid edge --model model --index gallery --port 8701 --token-file token
      curl -H "Authorization: Bearer $(cat token)" -F image=@person.png http://127.0.0.1:8701/match
    """
    import socket

    from reid.fog.client import Peer
    from reid.fog.edge import Edge, Forwarding, edge_app
    from reid.fog.following import Follower
    from reid.fog.matcher import Matcher, MatchRule
    from reid.fog.outbox import Outbox
    from reid.fog.serving import Listener, own_folder
    from reid.fog.tokens import own_token
    from reid.fog.uplink import Uplink
    from reid.search.index import open_index

    if not hub and (hub_token_file or send_embeddings or send_crops != fog.SentCrops.MATCHED or ca_file):
        raise InputError("--hub-token-file, --ca-file, --send-crops and --send-embeddings need a --hub.")
    rule, opened, token_file = MatchRule(false_accepts, threshold, keep), open_index(index), fog.token_path(token_file)
    listener, token = Listener(host, port, tls_cert, tls_key), own_token(token_file)
    fog.check_name(name := name or f"{socket.gethostname()}:{listener.url.rpartition(':')[2]}")
    with ExitStack() as held:
        peer = outbox = follower = None
        if hub:
            peer = Peer(hub, hub_token_file or token_file, ca_file)
            held.enter_context(own_folder(state))
            outbox = held.enter_context(closing(Outbox(state, outbox_mb * 2**20)))
            follower = (
                None if pinned else Follower(peer, state, opened.header.build, device, precision.value, rule, show_note)
            )
        if matcher := follower and follower.resume():
            show_note(f"Carrying on with the hub's release of {matcher.name}. --pinned keeps the given pair.")
        else:
            loaded = options.open_index_model(opened, model, device, precision, preprocess, attribute_model)
            matcher = Matcher(loaded, opened, rule)
            del loaded
        if not matcher.can_match:
            show_note(
                'The model has no threshold for "no match", so answers have hits but never a match. '
                "Fit one with `reid calibrate TRAINING_DATA --model MODEL`, or give a --threshold."
            )
        node = Edge(matcher, queue, outbox, Forwarding(send_crops.value, send_embeddings))
        held.callback(node.batcher.close)
        if peer and outbox:
            held.enter_context(Uplink(node, outbox, peer, name, follower, show_note))
        app = edge_app(node, token)
        text = f"The edge is at {listener.url}, matching against {len(matcher.index):,} crops."
        del matcher, opened  # The first pair must leave memory, like any other, once a release replaces it.
        fog.announce(listener, text, token_file, as_json)
        listener.serve(app)
