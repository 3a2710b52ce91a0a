"""The robustness results as CSV tables."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from airsim_capture import write_csv
from reid.results.robustness import Level, Robustness

Row = dict[str, Any]


def write_robustness_tables(results: Robustness, folder: Path) -> None:
    tables = {
        "levels": [_flat(level.model_dump(exclude={"attributes", "groups"})) for level in results.levels],
        "attributes": list(_score_rows(results, "attributes", "attribute")),
        "groups": list(_score_rows(results, "groups", "group")),
        "verdicts": list(_verdict_rows(results)),
        "deviations": [{"group": group, **dict(spread)} for group, spread in results.group_accuracy_std.items()],
        "maps": list(_map_rows(results)),
    }
    for name, rows in tables.items():
        if rows:
            write_csv(folder / f"{name}.csv", list(rows[0]), (list(row.values()) for row in rows))
        else:
            (folder / f"{name}.csv").unlink(missing_ok=True)


def _station(results: Robustness, level: Level) -> Row:
    return {results.sweep: level.position, "pixel_height": level.pixel_height}


def _score_rows(results: Robustness, field: str, heading: str) -> Iterator[Row]:
    for level in results.levels:
        for name, score in getattr(level, field).items():
            yield {heading: name, **_station(results, level), **_flat(dict(score))}


def _verdict_rows(results: Robustness) -> Iterator[Row]:
    for name, verdict in {"identity": results.identity_verdict, **results.verdicts}.items():
        yield {"attribute": name, **dict(verdict), "accuracy_std": results.accuracy_std.get(name)}


def _map_rows(results: Robustness) -> Iterator[Row]:
    for view_map in results.maps:
        for row in view_map.rows:
            for level, queries, rank1, mean_ap in zip(results.levels, row.queries, row.rank1, row.map, strict=True):
                if queries:
                    place = {"axis": view_map.axis, "value": row.value, **_station(results, level)}
                    yield place | {"queries": queries, "rank1": rank1, "map": mean_ap}


def _flat(fields: Mapping[str, Any]) -> Row:
    """Each `x_interval` becomes `x_low` and `x_high`."""
    row: Row = {}
    for name, value in fields.items():
        if name.endswith("_interval"):
            stem = name.removesuffix("_interval")
            row[f"{stem}_low"], row[f"{stem}_high"] = value or (None, None)
        else:
            row[name] = value
    return row
