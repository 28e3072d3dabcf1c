"""Pictures and the files that hold their bounding boxes."""

from PIL import Image

VOC = """<annotation><size><width>{}</width><height>{}</height></size><object><name>ball</name>
<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object></annotation>"""


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, "utf-8", newline="")
    else:
        Image.fromarray(content).save(path)
