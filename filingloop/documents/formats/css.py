"""CSS declarations, reduced to what decides whether text is visible, how it is emphasised, and where it stands."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import tinycss2
from tinycss2 import color4

type Color = tuple[float, ...]  # red, green, blue and alpha
UNKNOWN_COLOR: Color = ()  # an image, a gradient, or a value that is not understood
BREAK_PROPERTIES = ("break-before", "break-after")

_PIXELS_PER_UNIT = {"px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "rem": 16}
_FONT_SIZES_PER_UNIT = {"em": 1, "ex": 0.5, "ch": 0.5}
_OFF_SCREEN = 999  # pixels before the origin; a page is narrower, so five times as many after it are off screen too
_ALIASES = {
    "page-break-before": "break-before", "page-break-after": "break-after", "text-decoration-line": "text-decoration",
    "background-color": "background", "overflow-y": "overflow", "-webkit-text-fill-color": "color",
    "-sec-ix-hidden": "ix-hidden", "-esef-ix-hidden": "ix-hidden", "-ix-hidden": "ix-hidden",
}  # fmt: skip
_LENGTH_PROPERTIES = {
    "left", "right", "top", "bottom", "width", "height", "max-width", "max-height", "margin-left", "margin-top",
    "padding-left", "text-indent", "letter-spacing", "word-spacing", "font-size", "opacity",
}  # fmt: skip
_KEYWORD_PROPERTIES = {
    "display", "visibility", "content-visibility", "position", "overflow", "font-weight", "vertical-align", "float",
    "text-align", "white-space", "text-decoration", "background-image", "clip-path", *BREAK_PROPERTIES,
}  # fmt: skip
_OTHER_PROPERTIES = {"color", "background", "font", "transform", "clip", "content", "ix-hidden"}
_PROPERTIES = _LENGTH_PROPERTIES | _KEYWORD_PROPERTIES | _OTHER_PROPERTIES | set(_ALIASES)
_BOLD_WEIGHTS = ("bold", "bolder", "600", "700", "800", "900")
_MEDIUM_FONT_SIZE = 16
_MIN_COLOR_DISTANCE = 0.03  # between colours whose channels run from 0 to 1
_SIGNS = re.compile(r"[-−–()%$€£¥△▲]{1,2}")


class Length(NamedTuple):
    pixels: float = 0
    ems: float = 0
    fraction: float = 0  # of the containing block

    def resolve(self, font_size: float = _MEDIUM_FONT_SIZE, container: float = 0) -> float:
        return self.pixels + self.ems * font_size + self.fraction * container


class Transform(NamedTuple):
    scale: float = 1
    x: float = 0
    y: float = 0
    is_rotated: bool = False


class Declaration(NamedTuple):
    name: str
    value: Any
    is_important: bool


@dataclass(slots=True, eq=False)
class Style:
    """The declared style of an element, after the cascade. Instances are cached, and are compared by identity."""

    properties: Mapping[str, Any]
    display: str
    position: str
    is_concealed: bool  # it keeps its place in the layout, but neither it nor any descendant can be seen
    break_before: bool
    break_after: bool
    is_spaced: bool  # set off from the text beside it without a space character
    hidden_fact_id: str  # the fact of `ix:hidden` that this element displays


@dataclass(slots=True, eq=False)
class TextStyle:
    """The inherited properties of the text in an element. Equal instances are shared, and are compared by identity."""

    font_size: float = _MEDIUM_FONT_SIZE  # before `scale`
    scale: float = 1
    color: Color = (0, 0, 0, 1)
    background: Color = (1, 1, 1, 1)
    letter_spacing: float = 0
    word_spacing: float = 0
    alignment: str = "left"
    white_space: str = "normal"
    is_bold: bool = False
    is_raised: bool = False
    is_hidden: bool = False  # by `visibility`, which a descendant may reset
    is_concealed: bool = False  # struck through, or in a concealed element
    is_faint: bool = False  # too small to read, or without contrast
    is_positioned: bool = False  # in an absolutely positioned element
    is_flex_container: bool = False  # not inherited: the element's children are set apart, even if they are inline


_intern_text_style = lru_cache(maxsize=1 << 12)(TextStyle)


@lru_cache(maxsize=1 << 12)
def parse_inline_declarations(css: str) -> tuple[Declaration, ...]:
    """Filings combine a few hundred declarations in thousands of ways, so each declaration is parsed only once."""
    if "/*" in css:
        return parse_declarations(css)
    return tuple([declaration for text in css.split(";") for declaration in _parse_one_declaration(text)])


@lru_cache(maxsize=1 << 13)
def _parse_one_declaration(text: str) -> tuple[Declaration, ...]:
    return parse_declarations(text) if text.partition(":")[0].strip().lower() in _PROPERTIES else ()


def parse_declarations(source: str | Iterable[Any]) -> tuple[Declaration, ...]:
    """Parses the declarations in `source`, a string or tinycss2 tokens, and keeps those of `_PROPERTIES`."""
    declarations = []
    for node in tinycss2.parse_blocks_contents(source, skip_comments=True, skip_whitespace=True):
        if node.type == "declaration" and node.lower_name in _PROPERTIES:
            tokens = [token for token in node.value if token.type not in ("whitespace", "comment")]
            if tokens:
                values = _parse_value(_ALIASES.get(node.lower_name, node.lower_name), tokens)
                declarations += [Declaration(name, value, node.important) for name, value in values.items()]
    return tuple(declarations)


def _parse_value(name: str, tokens: Sequence[Any]) -> dict[str, Any]:
    if name == "font-size":
        return {name: _parse_font_size(tokens[0])}
    if name in _LENGTH_PROPERTIES:
        return {name: _parse_length(tokens[0])}
    if name in _KEYWORD_PROPERTIES:
        return {name: " ".join(token.serialize() for token in tokens).lower()}
    match name:
        case "color":
            return {name: None if tokens[0].serialize().lower() == "inherit" else _parse_color(tokens)}
        case "background":
            return {name: _parse_color(tokens)}
        case "font":
            sizes = (token for token in tokens if token.type in ("dimension", "percentage") or token.serialize() == "0")
            is_bold = any(token.serialize().lower() in _BOLD_WEIGHTS for token in tokens)
            return {"font-size": _parse_font_size(next(sizes, tokens[0]))} | (
                {"font-weight": "bold"} if is_bold else {}
            )
        case "content":
            # Only the signs of figures matter. Other generated content is icons, bullets and counters.
            is_sign = len(tokens) == 1 and tokens[0].type == "string" and _SIGNS.fullmatch(tokens[0].value)
            return {name: tokens[0].value} if is_sign else {}
        case "transform":
            return {name: _parse_transform(tokens)}
        case "clip":
            edges = [length.resolve() for length in _parse_arguments(tokens[0])]
            return {name: len(edges) == 4 and (edges[2] - edges[0] <= 1 or edges[1] - edges[3] <= 1)}
    return {name: tinycss2.serialize(tokens)}


def _parse_length(token: Any) -> Length | None:
    if token.type == "number":
        return Length(token.value)
    if token.type == "percentage" or (token.type == "dimension" and token.lower_unit in ("vw", "vh")):
        return Length(fraction=token.value / 100)
    if token.type == "dimension" and token.lower_unit in _PIXELS_PER_UNIT:
        return Length(token.value * _PIXELS_PER_UNIT[token.lower_unit])
    if token.type == "dimension" and token.lower_unit in _FONT_SIZES_PER_UNIT:
        return Length(ems=token.value * _FONT_SIZES_PER_UNIT[token.lower_unit])
    return None


def _parse_font_size(token: Any) -> Length | None:
    if token.type == "ident" and token.lower_value in ("inherit", "unset", "smaller", "larger"):
        return None
    length = _parse_length(token)
    return length if length is not None and min(length) >= 0 else Length(_MEDIUM_FONT_SIZE)


def _parse_color(tokens: Sequence[Any]) -> Color:
    color = color4.parse_color(tokens[0]) if len(tokens) == 1 else None
    if not isinstance(color, color4.Color) or color.space not in ("srgb", "hsl", "hwb"):
        return UNKNOWN_COLOR
    return tuple(float(channel or 0) for channel in color.to("srgb"))


def _lacks_contrast(color: Color, background: Color) -> bool:
    if color == UNKNOWN_COLOR or color[3] == 0:
        return color != UNKNOWN_COLOR
    return background != UNKNOWN_COLOR and math.dist(color, background) < _MIN_COLOR_DISTANCE


def _parse_arguments(token: Any) -> list[Length]:
    return [length for length in map(_parse_length, getattr(token, "arguments", ())) if length is not None]


def _parse_transform(tokens: Sequence[Any]) -> Transform:
    scale, x, y, is_rotated = 1.0, 0.0, 0.0, False
    for function in (token for token in tokens if token.type == "function"):
        match function.lower_name, [length.resolve() for length in _parse_arguments(function)]:
            case "matrix", [x_scale, shear, _, _, x_offset, y_offset]:
                x, y = x + scale * x_offset, y + scale * y_offset
                is_rotated = is_rotated or abs(shear) > 0.1 * abs(x_scale)
                scale *= max(abs(x_scale), abs(shear))
            case "scale" | "scalex", [factor, *_]:
                scale *= abs(factor)
            case "scaley", [0]:
                scale = 0
            case "translate", [x_offset, y_offset]:
                x, y = x + scale * x_offset, y + scale * y_offset
            case "translate" | "translatex", [x_offset]:
                x += scale * x_offset
            case "translatey", [y_offset]:
                y += scale * y_offset
            case "rotate", _:
                is_rotated = any(getattr(token, "value", 0) not in (0, " ") for token in function.arguments)
    return Transform(scale, x, y, is_rotated)


def build_style(declarations: Sequence[Declaration]) -> Style:
    """Applies `declarations`, which are in ascending order of precedence apart from `!important`."""
    properties = {name: value for name, value, _ in declarations}
    properties.update({name: value for name, value, is_important in declarations if is_important})
    left_spaces = (properties.get("margin-left"), properties.get("padding-left"))
    return Style(
        properties,
        display="none" if properties.get("content-visibility") == "hidden" else properties.get("display", ""),
        position=properties.get("position", ""),
        is_concealed=_is_clipped(properties) or _is_off_screen(properties),
        break_before=properties.get("break-before") in ("always", "page"),
        break_after=properties.get("break-after") in ("always", "page"),
        is_spaced=any(space and space.resolve(container=100) >= 1 for space in left_spaces),
        hidden_fact_id=properties.get("ix-hidden", ""),
    )


def _is_clipped(properties: Mapping[str, Any]) -> bool:
    if (opacity := properties.get("opacity")) and opacity.resolve(container=1) <= 0.01:
        return True
    if properties.get("overflow") in ("hidden", "clip"):
        sizes = [properties.get(name) for name in ("width", "height", "max-width", "max-height")]
        if any(size and size.resolve(container=1000) <= 1 for size in sizes):
            return True
    if properties.get("clip") and properties.get("position") in ("absolute", "fixed"):
        return True
    if "clip-path" in properties and re.match(r"inset\( ?(?:[5-9]\d|100)% ?\)|circle\(0\D*\)", properties["clip-path"]):
        return True
    return "transform" in properties and properties["transform"].scale == 0


def _is_off_screen(properties: Mapping[str, Any]) -> bool:
    def resolve(name: str) -> float:
        length = properties.get(name)
        return length.resolve(container=_OFF_SCREEN) if length else 0

    offsets = [resolve("margin-left"), resolve("margin-top"), resolve("text-indent")]
    if "transform" in properties:
        offsets += [properties["transform"].x, properties["transform"].y]
    if properties.get("position") in ("absolute", "fixed", "relative"):
        offsets += [resolve("left"), resolve("top"), -resolve("left") / 5, -resolve("right") / 5]
    return min(offsets) <= -_OFF_SCREEN


def inherit_text_style(parent: TextStyle, style: Style, is_block: bool, has_missing_sheet: bool) -> TextStyle:
    """Returns the text style of an element that has `style`, in an element whose text style is `parent`.

    With `has_missing_sheet`, the background is unknown, since that style sheet may set any colour.
    """
    properties = style.properties

    def resolve(name: str, inherited: float, font_size: float) -> float:
        length = properties.get(name)
        return length.resolve(font_size, font_size) if length else inherited

    font_size = resolve("font-size", parent.font_size, parent.font_size)
    scale = parent.scale * properties["transform"].scale if "transform" in properties else parent.scale
    color = parent.color if properties.get("color") is None else properties["color"]
    background = UNKNOWN_COLOR if has_missing_sheet else _resolve_background(parent, style)
    top = properties.get("top")
    is_shifted_up = (top is not None and top.resolve() < 0) or properties.get("vertical-align") == "super"
    visibility, weight = properties.get("visibility", "inherit"), properties.get("font-weight", "inherit")
    return _intern_text_style(
        font_size,
        scale,
        color,
        background,
        letter_spacing=resolve("letter-spacing", parent.letter_spacing, font_size),
        word_spacing=resolve("word-spacing", parent.word_spacing, font_size),
        alignment=properties.get("text-align", parent.alignment),
        white_space=properties.get("white-space", parent.white_space),
        is_bold=parent.is_bold if weight == "inherit" else weight in _BOLD_WEIGHTS,
        is_raised=parent.is_raised or (is_shifted_up and not is_block),
        is_hidden=parent.is_hidden if visibility == "inherit" else visibility in ("hidden", "collapse"),
        is_concealed=parent.is_concealed
        or style.is_concealed
        or "line-through" in properties.get("text-decoration", ""),
        is_faint=font_size * scale <= 1 or _lacks_contrast(color, background),
        is_positioned=parent.is_positioned or style.position == "absolute",
        is_flex_container=style.display.endswith(("flex", "grid")),
    )


def _resolve_background(parent: TextStyle, style: Style) -> Color:
    if style.properties.get("background-image", "none") != "none":
        return UNKNOWN_COLOR
    background: Color | None = style.properties.get("background")
    if background is not None and background[3:] != (0,):
        return background
    # A positioned element may lie over any sibling.
    return UNKNOWN_COLOR if style.position in ("absolute", "fixed", "relative") else parent.background
