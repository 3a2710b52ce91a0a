"""The filtering results as CSV tables."""

from pathlib import Path

from reid.report.tables import Row, flat, write_tables
from reid.results.filtering import Filtering, FilterLevel, Source


def write_filter_tables(results: Filtering, folder: Path) -> None:
    levels = [({results.sweep: level.position, "pixel_height": level.pixel_height}, level) for level in results.levels]
    tables = {
        "criteria": [place | flat(dict(row)) for place, level in levels for row in level.rows],
        "comparison": [place | _compared(level, source) for source in results.sources for place, level in levels],
        "readings": [place | flat(dict(reading)) for place, level in levels for reading in level.readings],
        "calibrated": [flat(row.model_dump()) for row in results.calibrated],
    }
    write_tables(tables, folder)


def _compared(level: FilterLevel, source: Source) -> Row:
    """The paper's Table 7."""
    fixed, best = level.loosest(source), level.best(source)
    scores = ("rank1", "rank1_gain", "rank5", "rank5_gain")
    return {
        "source": source.name,
        "oracle": source.oracle,
        **{f"unfiltered_{name}": value for name, value in level.unfiltered},
        **{f"top33_{name}": getattr(fixed, name) for name in (*scores, "map", "search_ms")},
        "best_on_test": best.label,
        **{f"best_on_test_{name}": getattr(best, name) for name in scores},
    }
