"""A question's subject in the language of the filing, where it is a usual one."""

import tomllib
from dataclasses import replace
from functools import cache
from importlib.resources import files

from filingloop.answering.ask import Ask, Expected, read_question
from filingloop.answering.line_items import shipped_items
from filingloop.answering.naming import FILLER, NEUTRAL, wants_owners_share
from filingloop.documents.text import has_chinese
from filingloop.retrieval.terms import Terms, by_glossary, label_terms


@cache
def _english_names() -> dict[str, list[str]]:
    return tomllib.loads(files(__package__).joinpath("translations.toml").read_text("utf-8"))


def name_of(terms: Terms) -> frozenset[str]:
    """The terms that tell one name from another."""
    return frozenset(terms) - NEUTRAL - FILLER


def _key(terms: Terms) -> frozenset[str]:
    return name_of(terms) | ({"net"} & set(terms) if len(name_of(terms)) == 1 else set())  # net assets are not assets


@by_glossary
def _translations(into_chinese: bool) -> dict[object, str]:
    """By the terms of a name, and by the usual line item that an English one is."""
    found: dict[object, str] = {}
    for chinese, names in _english_names().items():
        if not into_chinese:
            found.setdefault(_key(label_terms(chinese)), names[0])
            continue
        for ask in (read_question(name)[0] for name in names):
            found.setdefault(_key(ask.terms), chinese)
            found.setdefault(_usual_item(ask), chinese)
    return found | {None: ""}


def _usual_item(ask: Ask) -> tuple[str, ...] | None:
    meant = [each.item for each in shipped_items().guesses(ask) if each.is_explained and each.likeness > 0.8]
    return meant[0].concepts if len(meant) == 1 and not wants_owners_share(ask) else None


def in_language(ask: Ask, is_chinese: bool) -> Ask:
    """As it was, if it is in that language already or is no usual subject."""
    if not ask.terms or any(map(has_chinese, name_of(ask.terms))) == is_chinese:
        return ask
    known = _translations(is_chinese)
    # "Net of" and "excluding" leave no term, and make it another figure.
    is_qualified = not ask.verbs.isdisjoint(("to-exclude", "to-include"))
    if not (name := (not is_qualified and known.get(_key(ask.terms))) or (is_chinese and known.get(_usual_item(ask)))):
        return ask
    own = read_question(name)[0]
    expected = (
        own.expected if own.needs_figure and ask.expected in (Expected.ANYTHING, Expected.NUMBER) else ask.expected
    )
    is_firm = "auditor" in own.terms and not ask.may_be_figure
    return replace(ask, subject=own.subject, terms=own.terms, expected=Expected.FIRM if is_firm else expected)
