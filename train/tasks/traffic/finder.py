"""The boxes of the traffic signs in a street. `traffic` and `traffic-large` then read each one."""

from dataclasses import replace

from kibinet.datasets import gtsdb
from kibinet.hardware.boards import BOARDS
from kibinet.heads import Boxes
from train.task import Request, Task
from train.tasks.detector import detection_task
from train.tasks.detector.sizing import Size, network
from train.tasks.traffic.streets import read_streets

SIZE = Size(400, 680, stride=8, small=11, large=44)  # half of GTSDB's
NETWORK = network((8, 16, 32), depth=3)
# Low, since the readers know "no sign". It was chosen with them, on the validation scenes.
THRESHOLD = 0.3
TERMS = f"Trained on {gtsdb.CREDIT}. It is free to use; cite that paper."


def describe(request: Request) -> Task:
    head = Boxes(("sign",), THRESHOLD, max_boxes=16)
    task = detection_task(read_streets(request.data), SIZE, head, mirror=True)
    return replace(
        task,
        data=replace(task.data, sources=[gtsdb.CREDIT]),
        architecture=NETWORK,
        smaller=(),
        board=BOARDS["esp32-cam"],
        calibrated=True,
        terms=TERMS,
    )
