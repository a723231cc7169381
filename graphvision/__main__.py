"""Where the `graphvision` command starts."""

import atexit
import gc


def main() -> None:
    # Imports make objects that live to the end. Looking for garbage among them as they pile up,
    # and again at exit, would take two fifths of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)

    from graphvision.cli.app import main

    main()


if __name__ == "__main__":
    main()
