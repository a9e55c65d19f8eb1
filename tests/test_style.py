import matplotlib
from matplotlib.figure import Figure

from lib.style import label_panels, use_style


def test_the_style_is_the_same_whatever_was_set_before():
    looks = []
    for before in ({}, {"image.origin": "lower", "text.usetex": True, "axes.facecolor": "black"}):
        with matplotlib.rc_context(before):
            use_style()
            looks.append(dict(matplotlib.rcParams))
    assert looks[0] == looks[1]


def test_panels_are_lettered_in_reading_order():
    axes = Figure().subplots(2, 2)
    label_panels(axes)
    assert [[panel.texts[0].get_text() for panel in row] for row in axes] == [["a", "b"], ["c", "d"]]
