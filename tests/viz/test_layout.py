import itertools
import random

import pytest

from minigrad.viz.layout import arrange


@pytest.mark.parametrize("seed", range(20))
def test_nothing_overlaps_and_every_arrow_points_down(seed):
    chance = random.Random(seed)
    inputs = [[] for _ in range(30)]
    for source in range(1, 30):
        for user in chance.choices(range(source), k=chance.randint(1, 3)):
            inputs[user].append(source)
    layout = arrange([(chance.randint(40, 200), chance.randint(30, 60)) for _ in inputs], inputs)

    slots = {*layout.boxes, *itertools.chain(*layout.lanes.values())}
    for a, b in itertools.combinations(slots, 2):
        assert a.y != b.y or abs(a.x - b.x) > (a.width + b.width) / 2
    for slot in slots:
        assert -1e-6 <= slot.x - slot.width / 2 <= layout.width - slot.width + 1e-6
    rows = sorted({slot.y for slot in slots})
    for (source, user), lanes in layout.lanes.items():
        route = [rows.index(s.y) for s in (layout.boxes[source], *lanes, layout.boxes[user])]
        assert route == list(range(route[0], route[-1] + 1)) and len(route) > 1


def test_the_trunk_of_a_residual_network_is_straight():
    # Boxes 0 to 4 are the trunk, with a skip from 3 to 0. The others are parameters.
    inputs = [[1, 3], [2, 5], [3, 6], [4], [7], [], [], []]
    layout = arrange([(100, 40)] * 8, inputs)
    assert len({round(box.x) for box in layout.boxes[:5]}) == 1
