"""The one kind of failure that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager

# The extra's own packages, since this works whether or not the folder of a clone is at hand.
GET_TENSORFLOW = (
    'Install what kibinet[train] adds: pip install "av>=14" "filelock>=3.15" '
    '"huggingface-hub>=0.30" "keras>=3.16" "safetensors>=0.4" "tensorflow>=2.22"'
)
GET_MEDIA = 'Install what kibinet[media] adds: pip install "av>=14"'


class KibinetError(Exception):
    """A problem the user can mend. The message names the file, the cause and the remedy."""


@contextmanager
def naming(file: object, caught: type[Exception] = KibinetError) -> Iterator[None]:
    """Put the file's name before an error's message."""
    try:
        yield
    except caught as error:
        raise KibinetError(f"{file}: {error}") from None
