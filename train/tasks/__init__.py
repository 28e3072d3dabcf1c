"""The tasks by name. A task's module is imported only when it is asked for, and has:

    def describe(request: Request, **options) -> Task
    def add_options(parser: argparse.ArgumentParser, task: str) -> None    # if it has options

An option reaches `describe` as a keyword only if the user gave it, so defaults stand there.
"""

import importlib
from types import ModuleType

from kibinet.errors import KibinetError

# name: (module, summary)
TASKS = {
    "asl": ("hands.asl", "hand signs 0 to 5: a CNN for the ATmega328P"),
    "asl-large": ("hands.large", "hand signs 0 to 5: a larger network, for 32-bit boards"),
    "asl-mlp": ("hands.asl", "hand signs 0 to 5: SIMON's original dense network"),
    "asl-uno": ("hands.uno", "hand signs 0 to 5, on an Uno with a camera and no computer"),
    "hand-finder-uno": ("hands.uno", "the box of the signing hand, which asl-uno then reads"),
    "hand-finder": ("hands.finder", "the box of the signing hand, which asl then reads"),
    "sign-finder": ("traffic.finder", "the boxes of the signs in a street, which traffic reads"),
    "traffic": ("traffic", "43 German traffic signs, on the Uno"),
    "traffic-large": ("traffic", "43 German traffic signs, on the host and larger chips"),
    "traffic-lenet": ("traffic", "43 German traffic signs: the classic LeNet"),
    "steering": ("steering", "steer the Udacity simulator's car from an ATmega328P"),
    "steering-pilotnet": ("steering", "steer it with NVIDIA's network, on the host"),
    "images": ("images", "your own classes, from a folder of pictures for each"),
    "sounds": ("recordings.sounds", "your own words or sounds, from a folder of recordings each"),
    "motion": ("recordings.motion", "your own gestures or vibrations, from CSV files"),
    "finder": ("finder", "where your own thing is, from pictures with bounding boxes"),
    "detector": ("detector", "the box and the class of each of your own objects in a picture"),
}


def task_module(name: str) -> ModuleType:
    if name not in TASKS:
        raise KibinetError(f"Unknown task '{name}'. Choose from: {', '.join(TASKS)}.")
    return importlib.import_module(f"{__name__}.{TASKS[name][0]}")
