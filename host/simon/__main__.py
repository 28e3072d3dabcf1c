"""Play SIMON with hand signs, from a webcam or from pictures.

Sign 0 for Default mode, which shows the sign that it sees, or 1 for Simon Says.
Hold 0 for three seconds to return to the menu. With neither --camera nor --images,
it asks for a file at a time.
"""

import sys
from collections.abc import Sequence
from contextlib import ExitStack

from host.options import add_find_option, add_port_options, find_files
from kibinet.system.command import make_parser, run


def main(argv: Sequence[str] | None = None) -> None:
    parser = make_parser("simon", __doc__)
    add_port_options(parser)
    add_find_option(parser)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--images", nargs="+", metavar="FILE", help="each is shown for a second")
    source.add_argument(
        "--camera", nargs="?", type=int, const=0, metavar="N", help="0 is the first"
    )
    parser.add_argument("--model", help="default: the one on the board if known here, or else asl")
    parser.add_argument(
        "--infer",
        choices=("chip", "host"),
        default="chip",
        help="where the network runs; from the host, only the digit is sent (default: chip)",
    )
    parser.add_argument(
        "--demo",
        action="store_true",
        help="play a game with drawn hands, or show the --images in Default mode",
    )
    parser.add_argument(
        "--browser", action="store_true", help="play on the studio's page, with a live picture"
    )
    arguments = parser.parse_args(argv)
    if arguments.browser:
        if arguments.images or arguments.demo or arguments.infer == "host" or not arguments.find:
            parser.error("--browser takes no --images, --demo, --infer or --no-find")
        from host.studio.server import serve

        return serve(arguments.model, arguments.port, arguments.board)
    if arguments.demo and arguments.camera is not None:
        parser.error("--demo plays by itself, so it takes no --camera")

    from host.inference.camera import Camera
    from host.simon import play
    from host.simon.session import open_session
    from kibinet.datasets.kinds import PICTURES
    from kibinet.model.file import load_model
    from kibinet.system.console import Terminal

    model = load_model(arguments.model) if arguments.model else None
    paths = find_files(arguments.images or (), PICTURES)
    console = Terminal()
    with ExitStack() as stack:
        camera = None if arguments.camera is None else stack.enter_context(Camera(arguments.camera))
        session = stack.enter_context(
            open_session(
                model,
                arguments.port,
                arguments.board,
                infer=arguments.infer,
                find=arguments.find,
                live=console.is_terminal if paths or arguments.demo else True,
            )
        )
        on_chip = arguments.port and arguments.infer == "chip"
        where = f"the board ({arguments.port})" if on_chip else "this computer"
        console.print(f"{session.runner.model.name} runs on {where}.")
        if camera:
            play.play_camera(session, console, camera)
        elif arguments.demo:
            play.play_demo(session, console, paths)
        elif paths:
            play.play_files(session, console, paths)
        else:
            play.play_asking(session, console)


if __name__ == "__main__":
    sys.exit(run(main))
