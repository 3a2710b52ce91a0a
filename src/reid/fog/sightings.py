"""The hub's database. docs/fog.md describes its format."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from airsim_capture import ATTRIBUTE_NAMES
from reid.fog.database import Database
from reid.fog.messages import UNTAUGHT, Report, Sighting
from reid.search.fields import describe, learned_fields

FORMAT_VERSION = 1
NAME = "hub.sqlite"
DEFAULT_KEEP_S = 7 * 86400
MOST_WANTED = 64
EXPIRED_PER_COMMIT = 2000

Row = dict[str, Any]

_SCHEMA = """
CREATE TABLE sightings (
    number INTEGER PRIMARY KEY AUTOINCREMENT, key BLOB NOT NULL UNIQUE,
    edge TEXT NOT NULL, drone TEXT NOT NULL, id TEXT NOT NULL,
    time REAL NOT NULL, arrived REAL NOT NULL, answered REAL NOT NULL, stored REAL NOT NULL,
    drone_x_m REAL, drone_y_m REAL, drone_z_m REAL, target_x_m REAL, target_y_m REAL, target_z_m REAL,
    distance_m REAL, altitude_m REAL, elevation_deg REAL, pixel_height INTEGER NOT NULL,
    model TEXT NOT NULL, score REAL, person TEXT, uid TEXT, gallery_key TEXT,
    attributes BLOB NOT NULL, picture BLOB, embedding BLOB
);
CREATE INDEX by_age ON sightings (stored);
CREATE INDEX by_gallery ON sightings (gallery_key) WHERE gallery_key IS NOT NULL;
CREATE INDEX matches ON sightings (number) WHERE person IS NOT NULL;
CREATE TABLE settings (keep_s REAL);
INSERT INTO settings VALUES (NULL);
CREATE TABLE gallery (key TEXT PRIMARY KEY, picture BLOB NOT NULL);
CREATE TABLE releases (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, model TEXT NOT NULL, crops INTEGER NOT NULL, published REAL NOT NULL
)
"""
FACTS = (
    *("edge", "drone", "id", "time", "arrived", "answered", "stored"),
    *(f"{whose}_{axis}_m" for whose in ("drone", "target") for axis in "xyz"),
    *("distance_m", "altitude_m", "elevation_deg", "pixel_height", "model", "score", "person", "uid", "gallery_key"),
)
_COLUMNS = (*FACTS, "key", "attributes", "picture", "embedding")
_INSERT = f"""INSERT INTO sightings ({", ".join(_COLUMNS)}) VALUES ({", ".join("?" * len(_COLUMNS))})
ON CONFLICT (key) DO NOTHING"""
_NOWHERE = (None, None, None)


class Sightings:
    """Age counts from when the hub stored a sighting, since a drone's clock may be wrong."""

    def __init__(self, folder: Path, keep_s: float | None = None) -> None:
        """Without `keep_s` it stays as it was, so that a restart with fewer options deletes nothing early."""
        self._database = Database(folder / NAME, _SCHEMA, FORMAT_VERSION)
        with self._database.transaction() as database:
            database.execute("UPDATE settings SET keep_s = coalesce(?, keep_s, ?)", [keep_s, DEFAULT_KEEP_S])
            (self.keep_s,) = database.execute("SELECT keep_s FROM settings").fetchone()
            (self.count,) = database.execute("SELECT count(*) FROM sightings").fetchone()

    def store(self, report: Report) -> list[str]:
        """They are on disk when this returns. Gives the gallery keys whose pictures are still lacking."""
        keys = {it.gallery_key for it in report.sightings if it.gallery_key}
        with self._database.transaction() as database:
            now = time.time()
            added = database.executemany(_INSERT, [_values(it, report.edge, now) for it in report.sightings]).rowcount
            database.executemany("INSERT OR IGNORE INTO gallery VALUES (?, ?)", report.gallery.items())
            wanted = [it for it in keys if not database.execute("SELECT 1 FROM gallery WHERE key = ?", [it]).fetchone()]
            database.commit()
            self.count += max(added, 0)
        return wanted[:MOST_WANTED]

    def after(self, number: int, limit: int, drone: str | None, person: str | None, whole: bool = False) -> list[Row]:
        """Oldest first. `whole` ones have their picture and embedding."""
        given = {name: it for name, it in {"drone": drone, "person": person}.items() if it is not None}
        condition = " AND ".join(["number > ?", *(f"{name} = ?" for name in given)])
        return self._select(f"{condition} ORDER BY number LIMIT ?", [number, *given.values(), limit], whole)

    def latest(self, limit: int, only_matches: bool = False) -> list[Row]:
        return self._select(f"{'person IS NOT NULL' if only_matches else '1'} ORDER BY number DESC LIMIT ?", [limit])

    def picture(self, number: int) -> bytes | None:
        return next((row["picture"] for row in self._select("number = ?", [number], whole=True)), None)

    def gallery_picture(self, key: str) -> bytes | None:
        with self._database.transaction() as database:
            return next((it for (it,) in database.execute("SELECT picture FROM gallery WHERE key = ?", [key])), None)

    def expire(self) -> None:
        """Overwrites what is too old, and the gallery pictures that nothing points to any more."""
        query, before = "SELECT number FROM sightings WHERE stored < ? LIMIT ?", time.time() - self.keep_s
        gone, step = 0, EXPIRED_PER_COMMIT
        while step == EXPIRED_PER_COMMIT:
            with self._database.transaction() as database:
                step = database.execute(f"DELETE FROM sightings WHERE number IN ({query})", [before, step]).rowcount
                database.commit()
                self.count, gone = self.count - step, gone + step
        with self._database.transaction() as database:
            unused = "NOT EXISTS (SELECT 1 FROM sightings WHERE gallery_key = gallery.key)"
            gone += database.execute(f"DELETE FROM gallery WHERE {unused}").rowcount
        if gone:
            self._database.scrub()

    def release(self) -> Row | None:
        with self._database.transaction() as database:
            query = "SELECT id, model, crops, published FROM releases ORDER BY number DESC LIMIT 1"
            return next(map(dict, database.execute(query)), None)

    def add_release(self, release: str, model: str, crops: int) -> None:
        with self._database.transaction() as database:
            database.execute("INSERT INTO releases VALUES (NULL, ?, ?, ?, ?)", [release, model, crops, time.time()])

    def close(self) -> None:
        self._database.close()

    def _select(self, condition: str, values: Sequence[object], whole: bool = False) -> list[Row]:
        """What has expired is never given out, even before it is deleted."""
        blobs = "picture, embedding" if whole else "length(picture) IS NOT NULL AS has_picture"
        # The plus keeps SQLite from choosing the index by age, and then sorting the whole table.
        query = f"SELECT number, {', '.join(FACTS)}, attributes, {blobs} FROM sightings WHERE +stored >= ? AND "
        with self._database.transaction() as database:
            return list(map(dict, database.execute(query + condition, [time.time() - self.keep_s, *values])))


def _values(it: Sighting, edge: str, stored: float) -> tuple[object, ...]:
    return (
        *(edge, it.drone, it.id, it.time, it.arrived, it.answered, stored),
        *(it.position_m or _NOWHERE),
        *(it.target_m or _NOWHERE),
        *(it.distance_m, it.altitude_m, it.elevation_deg, it.pixel_height, it.model, it.score),
        *(it.person, it.uid or it.person, it.gallery_key, it.key, it.attributes, it.picture, it.embedding),
    )


def described(rows: list[Row]) -> list[Row]:
    """With the likeliest value of each field in place of the attributes' bytes."""
    steps = np.frombuffer(b"".join(row["attributes"] for row in rows), np.uint8).reshape(-1, len(ATTRIBUTE_NAMES))
    probabilities = (steps / (UNTAUGHT - 1)).astype(np.float32)
    for taught in np.unique(steps != UNTAUGHT, axis=0):
        fields = learned_fields(np.array(ATTRIBUTE_NAMES)[taught].tolist())
        alike = np.flatnonzero(((steps != UNTAUGHT) == taught).all(axis=1))
        for place, values in zip(alike.tolist(), describe(probabilities[alike], fields), strict=True):
            rows[place]["attributes"] = values
    return rows
