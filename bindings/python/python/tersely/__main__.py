"""The `tersely` command."""

import os
import shutil
import signal
import sys
import sysconfig

from ._native import command


def main() -> int:
    # Python's handler only sets a flag, which the command would never look at.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # `tersely install` writes down how to start the command, which is not how to start Python.
    program = shutil.which(
        "tersely", path=os.pathsep.join([os.path.dirname(os.path.abspath(sys.argv[0])), sysconfig.get_path("scripts")])
    )
    return command(["tersely", *sys.argv[1:]], program or shutil.which("tersely"))


if __name__ == "__main__":
    sys.exit(main())
