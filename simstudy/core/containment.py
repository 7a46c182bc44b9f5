"""Keep the user's code, where it runs in this process, from moving or ending the process."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from simstudy.core.errors import RunError


@contextmanager
def contained() -> Iterator[None]:
    """Restore the working directory after the block, and turn an exit within it into an error."""
    if threading.current_thread() is not threading.main_thread():
        yield  # both belong to the whole process, so only one thread may look after them
        return
    folder, process, real_exit = Path.cwd(), os.getpid(), os._exit

    def refuse_to_exit(status: int) -> NoReturn:
        if os.getpid() != process:  # a forked child of `multiprocessing` ends this way
            real_exit(status)
        raise RuntimeError(f"the code called os._exit({status})")

    os._exit = refuse_to_exit
    try:
        yield
    except SystemExit as error:
        raise RunError(
            f"code that the config names called sys.exit({error.code!r}). Remove that call."
        ) from error
    finally:
        os._exit = real_exit
        os.chdir(folder)
