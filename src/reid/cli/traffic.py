"""`reid traffic`"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from airsim_capture import JsonFlag, progress_bar, show_note, show_result
from reid.cli import fog_options as fog
from reid.cli import options

if TYPE_CHECKING:
    from reid.results.traffic import Traffic


def traffic(
    index: fog.IndexOption,
    out: options.ReportOption,
    data: fog.FlightArgument = None,
    model: fog.IndexModelOption = None,
    sim: fog.SimOption = None,
    asset: fog.AssetOption = None,
    manifest: fog.ManifestOption = None,
    random: fog.RandomOption = None,
    seed: fog.SeedOption = 0,
    boost_rare: fog.BoostRareOption = 0.0,
    crops: Annotated[int, Option(min=1, max=5000, metavar="N", help="In the flight.")] = 100,
    rate: Annotated[float, Option(min=0.01, max=10_000, metavar="N", help="Crops a second.")] = 10,
    bandwidths: Annotated[str, Option(metavar="LIST", help="Mbit/s, of both links.")] = "0.5,10,100",
    radio_bandwidth: Annotated[
        float | None, Option(metavar="MBIT/S", help="Hold the drone's link at this, and vary only the backhaul.")
    ] = None,
    radio_delay: Annotated[float, Option(metavar="MS", help="From drone to edge, one way.")] = 5,
    backhaul_delay: Annotated[float, Option(metavar="MS", help="From edge to hub, one way.")] = 25,
    jpeg: Annotated[int, Option(min=1, max=100, metavar="QUALITY", help="Of frames and crops alike.")] = 90,
    patience: Annotated[
        float,
        Option(min=0.1, max=3600, metavar="S", help="After the flight; what has not reached the hub by then is late."),
    ] = 5,
    false_accepts: fog.FalseAcceptsOption = 0.01,
    threshold: fog.ThresholdOption = None,
    send_crops: fog.SentCropsOption = fog.SentCrops.MATCHED,
    preprocess: options.PreprocessOption = None,
    attribute_model: options.AttributeModelOption = None,
    device: options.DeviceOption = "auto",
    precision: options.PrecisionOption = options.Precision.AUTO,
    as_json: JsonFlag = False,
) -> None:
    """Report the bytes, delay and accuracy of sending frames to the hub, crops to the hub, or matching at the edge.

    One flight is sent in real time for each placement and bandwidth, to a real edge and hub, over slowed links.

    \b
    Examples:
      reid traffic --sim embedded --index demo/fog/gallery --out traffic
      reid traffic orbit.h5 --model model --index gallery --bandwidths 1,10,100 --out traffic
    """
    from airsim_capture import open_patrol, parse_values, validate
    from reid.data.opening import open_data
    from reid.experiments.outputs import check_out
    from reid.experiments.traffic import run_traffic
    from reid.experiments.traffic_flight import flown, people_seen_by, replayed
    from reid.fog.links import check_link
    from reid.fog.matcher import MatchRule
    from reid.report.pages import PAGE_NAME
    from reid.results.traffic import Setting
    from reid.search.index import open_index, require_same_model

    fog.check_flight(data, sim, asset, manifest, random, seed, boost_rare)
    check_out(out, "traffic")
    rule, speeds = MatchRule(false_accepts, threshold), parse_values(bandwidths, "--bandwidths")
    check_link(speeds[0], backhaul_delay)
    check_link(speeds[0] if radio_bandwidth is None else radio_bandwidth, radio_delay)
    fields = {
        "crops_per_s": rate,
        "bandwidths_mbit_s": speeds,
        "radio_mbit_s": radio_bandwidth,
        "radio_delay_ms": radio_delay,
        "backhaul_delay_ms": backhaul_delay,
        "jpeg_quality": jpeg,
        "patience_s": patience,
        "false_accepts": rule.false_accepts,
        "threshold": rule.threshold,
        "send_crops": send_crops.value,
    }
    setting, opened = validate(Setting, fields, lambda _: "The options"), open_index(index)
    loaded = options.open_index_model(opened, model, device, precision, preprocess, attribute_model)
    require_same_model(index, opened.header, loaded)
    seen = people_seen_by(loaded, opened)
    if data:
        flight = replayed(open_data(data), opened, seen, crops, jpeg)
    else:
        with open_patrol(str(sim), asset or ["all"], manifest, random, seed, boost_rare, show_note) as patrol:
            flight = flown(patrol, str(sim), seen, crops, jpeg, progress_bar)
    given = {"--model": model, "--preprocess": preprocess, "--attribute-model": attribute_model, "--device": device}
    edge_options = [part for pair in (*given.items(), ("--precision", precision.value)) if pair[1] for part in pair]
    results = run_traffic(flight, opened, edge_options, setting, out, progress_bar)
    show_result(f"{_table(results)}\n\nReport: {out / PAGE_NAME}", results.model_dump(), as_json)


def _table(results: "Traffic") -> str:
    def cell(value: float | None, form: str, otherwise: str) -> str:
        return f"{otherwise if value is None else format(value, form):>12}"

    titles = ("radio B", "backhaul B", "p50 ms", "p99 ms", "in time", "Rank-1", "identified")
    lines = [f"{'placement':10}{'Mbit/s':>8}" + "".join(f"{title:>12}" for title in titles)]
    for run in results.runs:
        cells = [
            *(cell(it, ",.0f", "n/a") for it in (run.radio_bytes_per_crop, run.backhaul_bytes_per_crop)),
            *(cell(it, ",.0f", "late") for it in (run.p50_ms, run.p99_ms)),
            *(cell(it, ".0%", "n/a") for it in (run.in_time, run.rank1, run.identified)),
        ]
        lines.append(f"{run.placement:10}{run.bandwidth_mbit_s:8g}{''.join(cells)}")
    return "\n".join(
        [*lines, "Bytes are for each crop, both ways. Delay is from the camera to the hub's disk.", *results.notes]
    )
