"""Chooses the lanes: groups of cores, in each of which a round's workers time by themselves."""

from abreast.system.capacity import Capacity

# A verdict needs about this many rounds at once, and more lanes would only share the memory bus.
_MOST_LANES = 4
_MEMORY_ROOM = 1.5  # what workers may need, against what they were seen to


def choose_lanes(
    capacity: Capacity, width: int, lane_bytes: int, wanted: int | None
) -> list[list[int]]:
    """Return each lane's cores: `width` of them, from the last, since the first serves interrupts.

    `wanted` is None for as many as pay, on at most half of a machine with more than two cores.
    """
    physical = [siblings[0] for siblings in capacity.cores]
    usable = min(len(physical), int(capacity.cpus))
    if wanted is None:
        wanted = min(_MOST_LANES, min(usable, max(2, len(physical) // 2)) // width)
    count = min(
        wanted, usable // width, int(capacity.memory_bytes / max(1, _MEMORY_ROOM * lane_bytes))
    )
    if count <= 1:  # if it needs more than the fast cores, it takes their other threads first
        others = (cpu for siblings in capacity.cores for cpu in siblings[1:])
        return [[*capacity.slow, *others, *physical]]
    return [physical[len(physical) - width * (lane + 1) :][:width] for lane in range(count)]
