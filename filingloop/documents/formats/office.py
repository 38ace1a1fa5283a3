"""The Open Packaging Conventions that DOCX and XLSX share: XML parts in a zip file, linked by relationships."""

import posixpath
from typing import NamedTuple
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree
from lxml.etree import _Element as Element

from filingloop.schemas.errors import UnreadableFiling

EMBEDDED_OBJECT = "an embedded object was not read; save it as a file of its own"
_DEFAULT_MAIN_PARTS = ("word/document.xml", "xl/workbook.xml")


class Relationship(NamedTuple):
    type: str  # the last segment of the type URI, which the strict and transitional namespaces have in common
    part_name: str


class OfficePackage:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._members = {name.lower(): name for name in archive.namelist()}  # part names are case-insensitive

    def has_part(self, part_name: str) -> bool:
        return part_name.lower() in self._members

    def read_part(self, part_name: str) -> bytes:
        if not self.has_part(part_name):
            raise UnreadableFiling(f"the file is damaged: its part {part_name} is missing")
        return self._archive.read(self._members[part_name.lower()])

    def parse_part(self, part_name: str) -> Element:
        return etree.fromstring(self.read_part(part_name), etree.XMLParser(resolve_entities=False, huge_tree=True))

    def read_relationships(self, part_name: str) -> dict[str, Relationship]:
        """Returns the relationships of `part_name` to other parts, by id. An empty name denotes the package."""
        directory, file_name = posixpath.split(part_name)
        relationships_name = posixpath.join(directory, "_rels", f"{file_name}.rels")
        if not self.has_part(relationships_name):
            return {}
        return {
            element.get("Id", ""): Relationship(
                posixpath.basename(element.get("Type", "")),
                posixpath.normpath(posixpath.join("/", directory, unquote(element.get("Target", "")))).lstrip("/"),
            )
            for element in self.parse_part(relationships_name).iter("{*}Relationship")
            if element.get("TargetMode") != "External"
        }

    def find_related_parts(self, part_name: str, relationship_type: str) -> list[str]:
        relationships = self.read_relationships(part_name).values()
        return [relationship.part_name for relationship in relationships if relationship.type == relationship_type]

    def find_main_part(self) -> str | None:
        related_parts = self.find_related_parts("", "officeDocument")
        return next(iter(related_parts or filter(self.has_part, _DEFAULT_MAIN_PARTS)), None)

    def read_root_name(self, part_name: str) -> str:
        """Returns the local name of the root element of `part_name`, without parsing the whole part."""
        parser = etree.XMLPullParser(["start"], resolve_entities=False, recover=True)
        parser.feed(self.read_part(part_name)[:65_536])
        return next((get_local_name(element) for _, element in parser.read_events()), "")


def get_local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def get_relationship_id(element: Element) -> str:
    return next((value for name, value in element.items() if name.endswith("relationships}id")), "")
