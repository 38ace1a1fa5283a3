"""Resolves the run properties of a Word document through its styles."""

from collections.abc import Iterator

from lxml.etree import _Element as Element

from filingloop.documents.formats.office import get_local_name

_HIDING_PROPERTIES = ("vanish", "strike", "dstrike")
_TOGGLE_PROPERTIES = ("vanish", "strike")  # ECMA-376 part 1, 17.7.3: set by two styles of a run, they cancel out
_ILLEGIBLE_SIZES = ("1", "2")  # in half-points
_MIN_RAISED_POSITION = 6  # in half-points; converters from PDF shift ordinary text by less


def get_attribute(element: Element | None, name: str = "val") -> str:
    return "" if element is None else element.get(f"{str(element.tag).rpartition('}')[0]}}}{name}", "")


def is_enabled(element: Element | None) -> bool:
    """Reads an on/off property, which is on if it is present without a value."""
    return element is not None and get_attribute(element) not in ("0", "false", "off")


class WordStyles:
    def __init__(self, root: Element | None) -> None:
        styles = [] if root is None else root.findall("{*}style")
        self._styles = {get_attribute(style, "styleId"): style for style in styles}
        self._default_ids = {
            get_attribute(style, "type"): get_attribute(style, "styleId")
            for style in styles
            if get_attribute(style, "default") in ("1", "true", "on")
        }
        self._defaults = _read_flags(None if root is None else root.find("{*}docDefaults/{*}rPrDefault/{*}rPr"))
        self._flags_by_style: dict[str, dict[str, bool]] = {}

    def resolve_paragraph_flags(self, paragraph: Element) -> dict[str, bool]:
        """Returns the hiding properties that the runs of `paragraph` inherit."""
        table = next(paragraph.iterancestors("{*}tbl"), None)
        table_style = "" if table is None else get_attribute(table.find("{*}tblPr/{*}tblStyle"))
        style = get_attribute(paragraph.find("{*}pPr/{*}pStyle")) or self._default_ids.get("paragraph", "")
        return _combine_flags(self._resolve_style(table_style), self._resolve_style(style))

    def is_hidden(self, run_properties: Element | None, paragraph_flags: dict[str, bool]) -> bool:
        """Whether a run is hidden, struck through or too small to read. Direct formatting overrides the styles."""
        if run_properties is not None and get_attribute(run_properties.find("{*}sz")) in _ILLEGIBLE_SIZES:
            is_spacer = not run_properties.findtext("../{*}t", "").strip()  # or the anchor of a drawing
            if not is_spacer:
                return True
        style = "" if run_properties is None else get_attribute(run_properties.find("{*}rStyle"))
        inherited = _combine_flags(paragraph_flags, self._resolve_style(style))
        return any((self._defaults | inherited | _read_flags(run_properties)).values())

    def is_raised(self, run_properties: Element | None) -> bool:
        """Whether a run is a superscript or is shifted above the baseline, directly or by its character style."""
        if run_properties is None:
            return False
        styles = self._iterate_ancestors(get_attribute(run_properties.find("{*}rStyle")))
        for properties in (run_properties, *(style.find("{*}rPr") for style in styles)):
            if properties is None:
                continue
            alignment, position = (get_attribute(properties.find(f"{{*}}{name}")) for name in ("vertAlign", "position"))
            if alignment or position:
                return alignment == "superscript" or (position.isdigit() and int(position) >= _MIN_RAISED_POSITION)
        return False

    def _iterate_ancestors(self, style_id: str) -> Iterator[Element]:
        """Yields the style `style_id`, and then those that it is based on."""
        visited = set()
        while style_id in self._styles and style_id not in visited:
            visited.add(style_id)
            yield self._styles[style_id]
            style_id = get_attribute(self._styles[style_id].find("{*}basedOn"))

    def _resolve_style(self, style_id: str) -> dict[str, bool]:
        if style_id not in self._flags_by_style:
            flags: dict[str, bool] = {}
            for style in self._iterate_ancestors(style_id):
                flags = _read_flags(style.find("{*}rPr")) | flags
            self._flags_by_style[style_id] = flags
        return self._flags_by_style[style_id]


def _read_flags(run_properties: Element | None) -> dict[str, bool]:
    children = () if run_properties is None else run_properties
    return {name: is_enabled(child) for child in children if (name := get_local_name(child)) in _HIDING_PROPERTIES}


def _combine_flags(outer: dict[str, bool], inner: dict[str, bool]) -> dict[str, bool]:
    toggled = {name: outer[name] != inner[name] for name in _TOGGLE_PROPERTIES if name in outer and name in inner}
    return outer | inner | toggled
