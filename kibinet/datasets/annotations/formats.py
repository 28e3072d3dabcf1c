"""Files that give boxes in pixels: Pascal VOC, LabelMe, COCO, Edge Impulse, GTSDB and CSV."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

from kibinet.datasets import gtsrb
from kibinet.datasets.sources import File, label_key
from kibinet.datasets.tables import names_picture, open_csv
from kibinet.datasets.tables.headings import LABELS, words
from kibinet.datasets.tables.numbers import to_number

MOST_BYTES = 1 << 20  # of one picture's boxes in text or XML
LARGEST_SHARE = 1.25  # a table with no edge beyond this has them from 0 to 1, and not in pixels
EDGES = "xmin", "ymin", "xmax", "ymax"
# A JSON file with such a name must be whole. Any other may be something else.
COCO_NAME = re.compile("coco|annotation|instances", re.IGNORECASE)


class StoredBox(NamedTuple):
    label: str
    edges: Sequence[float]  # left, top, right and bottom
    where: str  # in its file, for a message
    class_id: str = ""


class Entry(NamedTuple):
    """What a file says of one picture."""

    objects: list[StoredBox]
    width: float = 0  # of the picture that was labelled, or 0 if the file does not say
    height: float = 0
    are_shares: bool = False  # the edges run from 0 to 1, and are not pixels


def read_small(file: File) -> bytes:
    with file.open() as stream:
        if len(content := stream.read(MOST_BYTES + 1)) > MOST_BYTES:
            raise ValueError(f"it is over {MOST_BYTES >> 20} MB")
    return content


def read_voc(file: File) -> Entry:
    root = ElementTree.fromstring(read_small(file))
    objects = [
        StoredBox(
            thing.findtext("name", "").strip(),
            [float(thing.findtext(f"bndbox/{edge}", "nan")) for edge in EDGES],
            f"object {number}",
        )
        for number, thing in enumerate(root.iterfind("object"), 1)
    ]
    width, height = (float(root.findtext(f"size/{side}") or 0) for side in ("width", "height"))
    return Entry(objects, width, height)


def read_labelme(file: File) -> Entry:
    data, objects = json.loads(file.read()), []
    for number, shape in enumerate(data["shapes"], 1):
        if shape.get("shape_type") in ("rectangle", "polygon", None):
            xs, ys = zip(*shape["points"], strict=True)
            edges = min(xs), min(ys), max(xs), max(ys)
            objects.append(StoredBox(str(shape["label"]), edges, f"shape {number}"))
    return Entry(objects, data.get("imageWidth") or 0, data.get("imageHeight") or 0)


def read_list(file: File) -> dict[str, Entry]:
    """By the names of the pictures. Nothing, if the file is no list of boxes."""
    name = file.path.name.lower()
    if name in ("bounding_boxes.labels", "info.labels"):
        return _edge_impulse(json.loads(file.read()))
    if name == "gt.txt" or file.suffix == ".csv":
        return _table(file)
    if file.suffix == ".json":
        content = file.read()
        if b'"annotations"' in content or COCO_NAME.search(name):
            return _coco(json.loads(content))
    return {}


def _coco(data: Any) -> dict[str, Entry]:
    if not isinstance(data, dict) or not {"images", "annotations", "categories"} <= set(data):
        return {}
    names = {each["id"]: str(each["name"]) for each in data["categories"]}
    objects = defaultdict(list)
    for number, each in enumerate(data["annotations"], 1):
        if not each.get("iscrowd"):  # a crowd's box is around many things
            left, top, width, height = map(float, each["bbox"][:4])
            edges, category = (left, top, left + width, top + height), each["category_id"]
            box = StoredBox(names[category], edges, f"annotation {number}", str(category))
            objects[each["image_id"]].append(box)
    return {
        each["file_name"]: Entry(
            objects[each["id"]], float(each.get("width") or 0), float(each.get("height") or 0)
        )
        for each in data["images"]
    }


def _edge_impulse(data: Any) -> dict[str, Entry]:
    def stored(box: dict[str, Any], name: str) -> StoredBox:
        edges = box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"]
        return StoredBox(str(box["label"]), edges, f"an object in {name}")

    files = {each["path"]: each.get("boundingBoxes") for each in data.get("files", ())}
    return {
        name: Entry([stored(box, name) for box in boxes])
        for name, boxes in data.get("boundingBoxes", files).items()
        if boxes is not None
    }


def _table(file: File) -> dict[str, Entry]:
    """A row for each box. GTSDB's has no header: a picture, the four edges and a sign's number."""
    entries: dict[str, Entry] = {}
    spellings: dict[str, str] = {}  # people type these tables, so Stop is also stop
    with open_csv(file) as table:
        is_gtsdb = file.suffix == ".txt"
        header = ["filename", *EDGES, "class"] if is_gtsdb else list(map(words, table.header))
        keys = [heading.replace(" ", "") for heading in header]
        if not set(EDGES) <= set(keys):
            return {}
        places = (at for kind in LABELS for at, each in enumerate(header) if kind.fullmatch(each))
        label = next(places, None)
        columns = [keys.index(key) for key in (*EDGES, "width", "height") if key in keys]
        for row in table.rows:
            if not (picture := next(filter(names_picture, row.cells), None)):
                continue
            try:
                numbers = [to_number(row.cell(at), table.decimal_marks) for at in columns]
            except ValueError as error:
                raise ValueError(f"line {row.line}: {error}") from None
            edges, size = numbers[:4], numbers[4:]
            name, number = "" if label is None else row.cell(label), ""
            name = spellings.setdefault(label_key(name), name)
            if is_gtsdb and name.isdecimal() and int(name) < len(gtsrb.LABELS):
                name, number = gtsrb.LABELS[int(name)], name
            # Some tables give the box's size under these headings, and not the picture's.
            is_of_box = len(size) < 2 or abs(size[0] - (edges[2] - edges[0])) <= 1
            entry = entries.setdefault(
                picture, Entry([]) if is_of_box else Entry([], size[0], size[1])
            )
            entry.objects.append(StoredBox(name, edges, f"line {row.line}", number))
    if all(max(box.edges) <= LARGEST_SHARE for each in entries.values() for box in each.objects):
        return {picture: each._replace(are_shares=True) for picture, each in entries.items()}
    return entries
