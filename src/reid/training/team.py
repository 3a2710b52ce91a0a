"""The processes that `torchrun` starts to train one model together. Without it, the team is of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

import torch
from torch import distributed, nn

from reid.models.devices import Device

Value = TypeVar("Value")


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """The leader alone validates, writes files and keeps the time."""
        return self.rank == 0

    def share(self, module: nn.Module) -> nn.Module:
        """`module`, with its gradients averaged over the team."""
        return nn.parallel.DistributedDataParallel(module) if self.size > 1 else module

    def leaders(self, value: Value) -> Value:
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        return values[0]


ALONE = Team()


@contextmanager
def join_team(device: Device) -> Iterator[tuple[Team, Device]]:
    """Yields this process's place in the team, and its own GPU if there are GPUs."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield ALONE, device
        return
    if device.place.type == "cuda":
        device = replace(device, place=torch.device("cuda", int(os.environ["LOCAL_RANK"])))
        torch.cuda.set_device(device.place)
    distributed.init_process_group("nccl" if device.place.type == "cuda" else "gloo")
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size()), device
    finally:
        distributed.destroy_process_group()
