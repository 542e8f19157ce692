"""The look of every chart. Colours are Okabe and Ito's, and each has a shape or a sign as well."""

from typing import NamedTuple

INK = "#1c2530"
MUTED = "#566270"
FAINT = "#aab4bf"
BLUE = "#0072b2"
VERMILLION = "#c24e00"
ROW = 20  # pixels for one model or group
SPACING = 22  # pixels between panels
LONGEST_LABEL = 28  # characters


def shortened(name: str = "datum.value", characters: int | str = LONGEST_LABEL) -> str:
    """Long names lose their middle, so that a group's size and a model's mark stay in view."""
    return f"truncate({name}, {characters}, 'center')"


class Look(NamedTuple):
    colour: str
    shape: str
    sign: str = ""
    fill: str = ""
    glyph: str = "●"  # its shape, as text


# The triangles are drawn here because Vega's own look smaller than its circles.
VERDICTS = {
    "worse": Look(VERMILLION, "M-1.2,-.9h2.4L0,1.2z", "▼", VERMILLION, "▼"),
    "better": Look(BLUE, "M-1.2,.9h2.4L0,-1.2z", "▲", BLUE, "▲"),
    "equivalent": Look("#009e73", "square", "=", "#c7e9dd", "■"),
    "inconclusive": Look(MUTED, "circle", "?", "#e4e8ed"),
    "too few": Look(FAINT, "cross", "×", "white"),
    "not compared": Look("#7d8793", "diamond", "–", "white"),
}
LOSSES = {
    "beyond tolerance": VERDICTS["worse"],
    "unsettled": VERDICTS["inconclusive"],
    "within tolerance": VERDICTS["equivalent"],
}
FAMILIES = {
    "CF": Look("#e69f00", "square"),
    "MF": Look("#009e73", "diamond"),
    "GNN": Look(BLUE, "circle"),
    "baseline": Look("#7d8793", "triangle-up"),
    "other": Look("#cc79a7", "cross"),
}

CONFIG = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",  # the first ships with vl-convert
    "background": "white",
    "padding": 8,
    "view": {"stroke": None},
    "title": {
        "anchor": "start",
        "color": INK,
        "fontSize": 15,
        "offset": 14,
        "subtitleColor": MUTED,
        "subtitleFontSize": 11.5,
        "subtitleLineHeight": 15,
        "subtitlePadding": 6,
    },
    "axis": {
        "domainColor": FAINT,
        "gridColor": "#e9edf1",
        "labelColor": MUTED,
        "labelFontSize": 11,
        "labelLimit": 0,
        "tickColor": FAINT,
        "titleColor": MUTED,
        "titleFontSize": 11.5,
        "titleFontWeight": "normal",
        "titlePadding": 6,
    },
    "axisDiscrete": {
        "domain": False,
        "labelColor": INK,
        "labelExpr": shortened(),
        "labelFontSize": 12,
        "labelPadding": 8,
        "ticks": False,
    },
    "axisQuantitative": {"tickCount": 4},
    "header": {"labelColor": INK, "labelFontSize": 12, "labelFontWeight": "bold"},
    "legend": {
        "columnPadding": 16,
        "labelColor": INK,
        "labelFontSize": 12,
        "labelLimit": 260,
        "offset": 12,
        "orient": "top",
        "symbolOpacity": 1,
        "title": None,
    },
    "mark": {"tooltip": {"content": "data"}},
    "point": {"filled": True, "opacity": 1, "size": 60},
    "rule": {"color": MUTED},
    "text": {"color": INK, "fontSize": 11},
}
