"""The three ways in which AirSim's descendants spell the same protocol."""

from dataclasses import dataclass
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from airsim_capture.simulators.airsim.structs import Double, Quaternionr

_OPTIONAL_FIELDS = frozenset({"annotation_name", "ready", "ready_message", "can_arm"})


@dataclass(frozen=True)
class Dialect:
    name: str
    title: str
    server_version: int
    settings_version: float
    structs_as_arrays: bool = False
    has_external_cameras: bool = True
    sends_rgb: bool = False
    segments_by_component: bool = False
    extra_fields: frozenset[str] = frozenset()

    def fields(self, struct: Any) -> list[str]:
        """The fields of a struct that this dialect has, in wire order."""
        return [name for name in struct._fields if name not in _OPTIONAL_FIELDS or name in self.extra_fields]

    def encode(self, value: Any) -> Any:
        """Turn an argument into what msgpack can pack, byte for byte as the dialect's own Python client would."""
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if not isinstance(value, tuple):
            return int(value) if isinstance(value, int) and not isinstance(value, bool) else value
        names = self.fields(value)
        if self.structs_as_arrays:
            return [self.encode(getattr(value, name)) for name in names]
        if isinstance(value, Quaternionr):
            names = [*names[1:], names[0]]
        return {name: self.encode(getattr(value, name)) for name in names}

    def decode(self, kind: Any, raw: Any) -> Any:
        """Read unpacked msgpack as `kind`, as strictly as rpclib does. Raises TypeError where it throws bad_cast."""
        if kind is Any or kind is None:
            return raw
        if get_origin(kind) is list and isinstance(raw, list):
            return [self.decode(get_args(kind)[0], item) for item in raw]
        if hasattr(kind, "_fields"):
            return self._decode_struct(kind, raw)
        if kind is str and isinstance(raw, bytes):
            return raw.decode(errors="replace")
        if type(raw) is kind or (kind in (float, Double) and type(raw) in (int, float)):
            return kind(raw)
        raise TypeError(f"expected {kind.__name__}, found {type(raw).__name__}")

    def _decode_struct(self, struct: Any, raw: Any) -> Any:
        if not isinstance(raw, list if self.structs_as_arrays else dict):
            raise TypeError(f"expected {struct.__name__}, found {type(raw).__name__}")
        names, kinds = self.fields(struct), _field_kinds(struct)
        given = dict(zip(names, raw, strict=False)) if isinstance(raw, list) else raw
        return struct(**{name: self.decode(kinds[name], given[name]) for name in names if name in given})


@cache
def _field_kinds(struct: Any) -> dict[str, Any]:
    return get_type_hints(struct)


AIRSIM = Dialect("airsim", "Microsoft AirSim (or Colosseum up to 2.2)", server_version=1, settings_version=1.2)
COLOSSEUM = Dialect(
    "colosseum",
    "Colosseum 2.3 or later",
    server_version=1,
    settings_version=1.2,
    structs_as_arrays=True,
    extra_fields=frozenset({"ready", "ready_message", "can_arm"}),
)
COSYS = Dialect(
    "cosys",
    "Cosys-AirSim",
    server_version=4,
    settings_version=2.0,
    has_external_cameras=False,
    sends_rgb=True,
    segments_by_component=True,
    extra_fields=frozenset({"annotation_name"}),
)
DIALECTS = {dialect.name: dialect for dialect in (AIRSIM, COLOSSEUM, COSYS)}
