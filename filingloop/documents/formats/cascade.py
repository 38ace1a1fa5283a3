"""Applies the style sheets of an HTML document to its elements, as they are streamed."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from xml.etree.ElementTree import TreeBuilder

import cssselect2
import tinycss2
from lxml import etree

from filingloop.documents.formats.css import (
    BREAK_PROPERTIES,
    Declaration,
    Style,
    build_style,
    parse_declarations,
    parse_inline_declarations,
)

_STYLE_SOURCES = re.compile(
    r"<(?=[!sltnSLTN][^pdrPDR])(?:!--.*?(?:-->|\Z)|(?P<inert>script|template|noscript)\b[^<>]*(?<!/)>.*?(?:</(?P=inert)|\Z)"
    r"|style\b(?P<attributes>[^<>]*)(?<!/)>(?P<css>.*?)(?:</style|\Z)|link\s(?P<link>[^<>]*))",
    re.IGNORECASE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")
_EMBEDDED_DATA = re.compile(r";base64,[\w+/=]*|<!\[CDATA\[|\]\]>")  # fonts take megabytes, and tokenise slowly
_SIMPLE_SELECTOR = re.compile(r"[.#]?[A-Za-z_][\w-]*")
_MEDIA_WIDTH = re.compile(r"\((min|max)-(?:device-)?width:(\d+)[.\d]*(px|r?em)\)")
_VIEWPORT_WIDTH = 1_280
_BOLD_TAGS = ("h", "h1", "h2", "h3", "h4", "h5", "h6", "b", "strong", "caption")
_DEFAULT_STYLES = {
    **dict.fromkeys(_BOLD_TAGS, "font-weight:bold"),
    **dict.fromkeys(("s", "strike"), "text-decoration:line-through"),
    "sup": "vertical-align:super!important",
    "a": "color:blue",
    "mark": "background:yellow",
    "pre": "white-space:pre",
    "table": "font-size:medium",  # in quirks mode, which most filings are in
}
# The attributes that old HTML uses in place of CSS, and the declaration that each stands for
_HINTS = {
    "bgcolor": "background:{}", "background": "background-image:url()", "color": "color:{}", "text": "color:{}",
    "size": "font-size:medium",
}  # fmt: skip
_HINTED_TAGS = {"font", "td", "th", "tr", "table", "body", "tbody", "thead"}
STYLING_ATTRIBUTES = frozenset({"hidden", *_HINTS})  # besides `style`, and those that selectors test
# pdf2htmlEX hides the content of every page, and its script shows the pages that are scrolled into view.
_PDF2HTMLEX_RULE = ".pc{display:block!important}"


class _Rule(NamedTuple):
    specificity: tuple[int, int, int]
    order: int
    declarations: tuple[Declaration, ...]
    selector: Any  # a compiled selector, or None if every element that has the rule's key matches


class _Element(cssselect2.ElementWrapper):
    """Iterates over its relatives, where the base class recursively builds a tuple of them for each element."""

    @property
    def ancestors(self) -> Iterator[_Element]:
        element = self.parent
        while element is not None:
            yield element
            element = element.parent

    @property
    def previous_siblings(self) -> Iterator[_Element]:
        element = self.previous
        while element is not None:
            yield element
            element = element.previous


class Cascade:
    def __init__(self, markup: str, linked_sheets: Mapping[str, str]) -> None:
        """`linked_sheets` holds the external style sheets that are available, by file name."""
        self._markup = markup
        self.has_missing_sheet = False
        self._rules: dict[str, list[_Rule]] = defaultdict(list)  # by "#id", ".class", "tag" or "*"
        self._rule_count = 0
        self._candidates: dict[tuple[str, str, str], tuple[list[_Rule], list[_Rule]]] = {}
        self._styles: dict[tuple[Any, ...], Style] = {}
        self._siblings: list[tuple[_Element | None, list[_Element]]] = []  # by depth: a parent and its children
        for css, media in self._find_sheets(linked_sheets):
            self._add_sheet(css, media)
        if ".pf" in self._rules and ".pc" in self._rules:
            self._add_sheet(_PDF2HTMLEX_RULE, "")

    @property
    def has_rules(self) -> bool:
        return bool(self._rules)

    def compute_style(self, tag: str, attributes: Mapping[str, str], path: Sequence[int]) -> Style:
        """`path` holds the index of the element among its siblings, after those of its ancestors from the root."""
        hints = inline_css = ""
        if attributes:
            inline_css = attributes.get("style", "")
            if tag in _HINTED_TAGS and not _HINTS.keys().isdisjoint(attributes):
                hints = ";".join(css.format(attributes[name]) for name, css in _HINTS.items() if name in attributes)
            if "hidden" in attributes:
                hints += ";display:none"
        rules = self._match_rules(tag, attributes, path) if self._rules else ()
        key = (tag, hints, inline_css, *[rule.order for rule in rules]) if rules else (tag, hints, inline_css)
        style = self._styles.get(key)
        if style is None:
            declarations = [
                *parse_inline_declarations(f"{_DEFAULT_STYLES.get(tag, '')};{hints}"),
                *(declaration for rule in rules for declaration in rule.declarations),
                *parse_inline_declarations(inline_css),
            ]
            if tag == "del":  # deleted, however it is displayed
                declarations += parse_inline_declarations("text-decoration:line-through!important")
            elif tag in ("html", "body"):  # hidden only until a script has loaded
                declarations += parse_inline_declarations("display:block;visibility:visible;opacity:1;overflow:auto")
            style = self._styles[key] = build_style(declarations)
        return style

    def _match_rules(self, tag: str, attributes: Mapping[str, str], path: Sequence[int]) -> list[_Rule]:
        id_key = f"#{attributes.get('id', '')}"
        key = (tag, attributes.get("class", ""), id_key if id_key in self._rules else "")
        if key not in self._candidates:
            names = {"*", tag, key[2], *(f".{name}" for name in key[1].split())}
            rules = sorted(rule for name in names for rule in self._rules.get(name, ()))
            self._candidates[key] = rules, [rule for rule in rules if rule.selector]
        rules, conditional_rules = self._candidates[key]
        if not conditional_rules:
            return rules
        element = self._find_element(path)
        return [rule for rule in rules if not rule.selector or rule.selector.test(element)]

    def _find_element(self, path: Sequence[int]) -> _Element:
        element = None
        for depth, index in enumerate(path):
            if depth >= len(self._siblings) or self._siblings[depth][0] is not element:
                self._siblings[depth:] = [(element, list((element or self._document).iter_children()))]
            element = self._siblings[depth][1][index]
        return element or self._document

    @cached_property
    def _document(self) -> _Element:
        """Selectors with combinators or pseudo-classes need a tree. It is built only if such a selector may match."""
        document: _Element = _Element.from_html_root(parse_markup(self._markup, _DocumentBuilder()))
        return document

    def _find_sheets(self, linked_sheets: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        for match in _STYLE_SOURCES.finditer(self._markup):
            pairs = _ATTRIBUTE.findall(match["attributes"] or match["link"] or "")
            attributes = {name.lower(): "".join(values) for name, *values in pairs}
            if match["css"]:
                self.has_missing_sheet |= "@import" in match["css"]
                yield html.unescape(match["css"]), attributes.get("media", "")
            elif attributes.get("rel", "").lower() == "stylesheet":
                file_name = attributes.get("href", "").rpartition("/")[2]
                self.has_missing_sheet |= file_name not in linked_sheets
                yield linked_sheets.get(file_name, ""), attributes.get("media", "")

    def _add_sheet(self, css: str, media: str) -> None:
        nodes = tinycss2.parse_stylesheet(_EMBEDDED_DATA.sub("", css), skip_comments=True, skip_whitespace=True)
        self._add_rules(nodes, _matches_screen(media))

    def _add_rules(self, nodes: Iterable[Any], is_for_screen: bool) -> None:
        """Of the rules for other media than the screen, only the page breaks are kept."""
        for node in nodes:
            if node.type == "qualified-rule":
                if not is_for_screen and not any("break" in str(getattr(token, "value", "")) for token in node.content):
                    continue
                declarations = parse_declarations(node.content)
                if not is_for_screen:
                    declarations = tuple(item for item in declarations if item.name in BREAK_PROPERTIES)
                if declarations:
                    self._add_rule(tinycss2.serialize(node.prelude).strip(), declarations)
            elif node.type == "at-rule" and node.content and node.lower_at_keyword in ("media", "supports", "layer"):
                matches = node.lower_at_keyword != "media" or _matches_screen(tinycss2.serialize(node.prelude))
                self._add_rules(tinycss2.parse_rule_list(node.content), is_for_screen and matches)

    def _add_rule(self, selectors: str, declarations: tuple[Declaration, ...]) -> None:
        self._rule_count += 1
        if _SIMPLE_SELECTOR.fullmatch(selectors):  # converters write tens of thousands, and compiling them is slow
            specificity = {"#": (1, 0, 0), ".": (0, 1, 0)}.get(selectors[0], (0, 0, 1))
            key = selectors if selectors[0] in "#." else selectors.lower()
            self._rules[key].append(_Rule(specificity, self._rule_count, declarations, None))
            return
        try:
            compiled_selectors = cssselect2.compile_selector_list(selectors)
        except cssselect2.SelectorError:
            return  # a browser also ignores a rule whose selector is invalid
        for selector in compiled_selectors:
            own_declarations = declarations
            if selector.pseudo_element:  # its generated content becomes a property of the element
                name = f"content-{selector.pseudo_element}"
                own_declarations = tuple(item._replace(name=name) for item in declarations if item.name == "content")
            if own_declarations and not selector.never_matches:
                self._rule_count += 1
                key = f".{selector.class_name}" if selector.class_name else selector.lower_local_name or "*"
                key = f"#{selector.id}" if selector.id else key
                self._rules[key].append(_Rule(selector.specificity, self._rule_count, own_declarations, selector))


class _DocumentBuilder:
    """A parser target that builds the elements under one document node, as malformed HTML may have several roots."""

    def __init__(self) -> None:
        builder = TreeBuilder()
        self._document = builder.start("document", {})
        self._builder, self.end = builder, builder.end

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._builder.start(tag, dict(attributes))

    def close(self) -> Any:
        return self._document


def parse_markup(markup: str, target: Any) -> Any:
    """Sends the events of the HTML parser to `target`, and returns the result of its `close` method."""
    parser = etree.HTMLParser(target=target, huge_tree=True, encoding="utf-8")
    return etree.fromstring(markup.replace("\0", "").encode(errors="replace"), parser)


def _matches_screen(media_queries: str) -> bool:
    """Evaluates a media query list for a desktop screen."""
    for query in media_queries.lower().split(","):
        limits = _MEDIA_WIDTH.findall(query.replace(" ", ""))
        matches = not re.search(r"\b(?:print|speech|aural|handheld|amzn|dark|portrait)\b", query) and all(
            (int(width) * (1 if unit == "px" else 16) <= _VIEWPORT_WIDTH) == (bound == "min")
            for bound, width, unit in limits
        )
        if matches != query.lstrip().startswith("not "):
            return True
    return False
