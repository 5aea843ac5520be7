"""Any graph gives a picture that Telegram takes, in which no box covers another or an arrow."""

import io
from itertools import combinations, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from bot.engine.picture.diagram import END, NODE_LIMIT, START, Arrow, Box, Diagram, folded
from bot.engine.picture.drawing import draw
from bot.engine.picture.layout import lay_out


@st.composite
def diagrams(draw):
    nodes = [f"n{number}" for number in range(draw(st.sampled_from([1, 4, 9, 30])))]
    ends = draw(
        st.lists(st.tuples(st.sampled_from([START, *nodes]), st.sampled_from([*nodes, END])), max_size=40)
    )
    boxes = {name: Box(name) for name in [START, *nodes, END]} | {nodes[-1]: Box("here", "waiting")}
    return folded(Diagram(boxes, dict.fromkeys(ends, Arrow(True)), []), str)


@given(diagrams())
@settings(max_examples=40)
def test_boxes_and_arrows_keep_out_of_each_others_way(diagram):
    centres, routes = lay_out(dict.fromkeys(diagram.boxes, (100, 50)), diagram.arrows)

    def covers(name, x, y):
        return abs(centres[name][0] - x) <= 50 and abs(centres[name][1] - y) <= 25.01

    assert len(centres) <= NODE_LIMIT + 2 and Box("here", "waiting") in diagram.boxes.values()
    assert all(abs(a[0] - b[0]) > 100 or abs(a[1] - b[1]) > 50 for a, b in combinations(centres.values(), 2))
    assert routes.keys() == {ends for ends in diagram.arrows if ends[0] != ends[1]}
    for (start, end), route in routes.items():
        assert covers(start, *route[0]) and covers(end, *route[-1])
        middles = [((a[0] + b[0]) / 2, (a[1] + b[1]) / 2) for a, b in pairwise(route)]
        assert not any(covers(name, *point) for name in centres.keys() - {start, end} for point in middles)


def test_a_hub_of_100_long_names_fits_a_photo_and_only_foreign_scripts_are_numbered():
    names = [
        "ZAŻÓŁĆ gęślą jaźń",
        "проверка",
        "🔍 search",
        *(f"{'very_long_name_' * 9}{n}" for n in range(97)),
    ]
    boxes = {name: Box(name, "ran", "×2") for name in [START, *names, END]}
    ends = [pair for name in names for pair in ((START, name), (name, END), (name, names[0]))]

    png, unwritten = draw(folded(Diagram(boxes, dict.fromkeys(ends, Arrow(False, True)), names[:3]), str))

    width, height = Image.open(io.BytesIO(png)).size
    assert width <= 1400 and height <= 2560 and len(png) < 2**20
    assert unwritten == ["🔍 search"]
