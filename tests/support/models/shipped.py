"""A shipped model's answers, in int8 and from the float model beside it."""

from kibinet.model.file import load_model
from train import scoring
from train.pipeline import require_tensorflow


def score(name, pictures):
    require_tensorflow()
    from train.networks import forward, load_trained

    trained = load_trained(name)
    int8 = scoring.int8_forward(load_model(name).data)
    return scoring.score(pictures, trained.front_end, forward(trained.network), int8)


def float_and_int8_right(name, pictures):
    answers = score(name, pictures)
    return [
        (found.argmax(axis=1) == pictures.targets).sum() for found in (answers.floats, answers.int8)
    ]
