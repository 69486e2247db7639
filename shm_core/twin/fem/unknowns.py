"""Where each element's stiffness goes among the unknowns, and whether an inspection with them fits in the memory."""

import math

from shm_core.io import memory
from shm_core.records import Array
from shm_core.twin.fem.assembly import Assembler
from shm_core.twin.fem.solver import system_for

# Besides its factors, an inspection was measured to take about this many bytes: for each pair of nodes that touch,
# more on a panel, which has many more sites and readings; and whatever the twin's size.
PER_PAIR, PER_PAIR_OF_PANEL, BESIDES = 900, 2000, 2**30
FEWEST_PAIRS = 0.42  # of those counted element by element
LIKELY = 3  # the usual need with the factor, over the least without it
SLIGHT = 2**28  # bytes, which are not worth a refusal
LARGE_FACTOR = 2e8  # bytes


class Unknowns:
    """`factors` is how many factors of the whole an inspection holds at once."""

    def __init__(self, elements: Array, equations: Array, factors: int = 1, per_pair: int = PER_PAIR) -> None:
        nodes = len(equations)
        free = memory.free()
        _check(per_pair * FEWEST_PAIRS * elements.size * elements.shape[1], free, nodes, is_least=True)
        self.assembler = Assembler(elements, nodes)
        self.system = system_for(equations, self.assembler.rows, self.assembler.columns)
        held, peak = self.system.bytes
        _check(per_pair * len(self.assembler.rows) + (factors - 1) * held + peak, free, nodes, is_least=False)
        self.are_many = held > LARGE_FACTOR


def _check(needed: float, free: float, nodes: int, is_least: bool) -> None:
    if needed > SLIGHT and needed + BESIDES > free:
        likely = needed * (LIKELY if is_least else 1)
        # The need goes with one over the elements' size squared. A tenth is added, and it is rounded up.
        coarser = math.ceil(11 * math.sqrt(likely / max(free - BESIDES, SLIGHT))) / 10
        raise memory.TooLarge(
            f"with {nodes:,} nodes the twin needs {'well over' if is_least else 'about'} "
            f"{(needed + BESIDES) / 2**30:.1f} GB of memory, and {free / 2**30:.1f} GB are free. Make its elements "
            f"{coarser:g} times as large, with [analysis] element_size or in your own mesh; or model less of the part, "
            "or use a machine with more memory"
        )
