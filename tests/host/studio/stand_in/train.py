"""Stands in for `kibinet train`, with its events and its files but no TensorFlow.

Files in the current folder steer it. It waits in a stage for as long as there is one named
hold-STAGE, fails with the text of one named failure, and has no connection if one is named offline.
"""

import argparse
import json
import sys
import time
from dataclasses import replace
from pathlib import Path

from tests.support.models.toy_models import stripe_model


def enter(stage, **event):
    print(json.dumps({"stage": stage, "total": None, "epoch": {}, "note": ""} | event), flush=True)
    while Path(f"hold-{stage}").exists():
        time.sleep(0.05)


def epoch(accuracy):
    return {"epoch": 0, "validation_accuracy": accuracy, "validation_loss": 0.5}


parser = argparse.ArgumentParser()
for option in ("task", "--data", "--out", "--name"):
    parser.add_argument(option)
given, others = parser.parse_known_args()

enter("reading", note="Few pictures.")
if Path("offline").exists() and "--from-scratch" not in others:
    sys.exit("error: Cannot download the pretrained network. Connect, or give --from-scratch.")
enter("training", epoch=epoch(0.75))
if Path("failure").exists():
    sys.exit(f"error: {Path('failure').read_text()}")
enter("comparing", epoch=epoch(0.25))
labels = tuple(sorted(path.name for path in Path(given.data).iterdir() if path.is_dir()))
if given.task == "sounds":
    from tests.support.streams import pitch_model

    model = pitch_model()
else:
    model = stripe_model(labels, "label", None)
training = {
    "command": " ".join(others).replace("=", " "),
    "figures": {"validation": {"int8_accuracy": 1, "count": len(labels)}},
    "advice": [f"Add pictures of '{labels[0]}' first."],
}
enter("reporting")
Path(given.out).mkdir(parents=True, exist_ok=True)
Path(given.out, f"{given.name}.tflite").write_bytes(
    model.with_card(replace(model.card, task=given.task, training=training)).data
)
enter("done")
