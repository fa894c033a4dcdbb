"""A saved reply of a web feature service, read as the CityModel that it stands for."""

import copy
import re
from collections.abc import Iterator

from lxml import etree

from facade_gis.city.citygml.dialect import NAMESPACE, Dialect, Element, children, name_of

# The elements and namespaces that wrap a reply's features, from the WFS and GML schemas.
WATCHED = ("{*}FeatureCollection", "{*}member", "{*}featureMembers")
_WRAPPING = re.compile(r"\{http://www.opengis.net/(wfs|gml)")


def is_reply(root: Element) -> bool:
    return name_of(root) == "FeatureCollection"


def as_model(root: Element) -> Element:
    """Return an empty CityModel, in the version of the reply's own or its first feature's names."""
    uris = (uri for element in root.iter("{*}*") for uri in element.nsmap.values())
    for uri in uris:
        if found := NAMESPACE.fullmatch(uri):
            core = f"http://www.opengis.net/citygml/{found[2]}"
            spaces = root.nsmap | ({} if core in root.nsmap.values() else {"core": core})
            return etree.Element(f"{{{core}}}CityModel", nsmap=spaces)
    return root


def members(part: Element, dialect: Dialect) -> Iterator[Element]:
    """Yield a child of the reply as children of a model."""
    if not isinstance(part.tag, str):
        return
    if name_of(part) == "boundedBy":
        if part.getparent().getparent() is None:
            yield dialect.new("gml:boundedBy", *children(part))
    elif _WRAPPING.match(part.tag):
        for inner in list(children(part)):
            yield from members(inner, dialect)
    elif name_of(part) in ("cityObjectMember", "appearanceMember"):
        yield part
    else:
        yield dialect.new("core:cityObjectMember", copy.deepcopy(part))
