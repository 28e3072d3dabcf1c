"""Open a page on which to play SIMON, teach a model your own signs, and inspect a .tflite.

The page opens only on this computer, with the key in the printed address. Ctrl+C ends.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from host.options import add_port_options
from host.studio import DEFAULT_FOLDER, DEFAULT_LISTEN
from kibinet.system.arguments import add_number
from kibinet.system.command import make_parser, run


def main(argv: Sequence[str] | None = None) -> None:
    parser = make_parser("studio", __doc__)
    add = parser.add_argument
    meaning = f"the page's TCP port (default: {DEFAULT_LISTEN}, or any if that is taken)"
    add_number(add, "--listen", 0, 65535, meaning)
    add("--no-browser", dest="browse", action="store_false", help="only print the address")
    add(
        "--folder",
        type=Path,
        default=DEFAULT_FOLDER,
        metavar="DIR",
        help="where pictures and trained models are kept (default: %(default)s)",
    )
    add("--model", help="the one to play first: a shipped name or a file (default: asl)")
    add_port_options(parser)
    arguments = parser.parse_args(argv)

    from host.studio.server import serve

    serve(**vars(arguments))


if __name__ == "__main__":
    sys.exit(run(main))
