"""Every target by name, and the valid files that its cases start from."""

import multiprocessing

from tests.fuzz import models, reading, stored

TARGETS = models.TARGETS | reading.TARGETS | stored.TARGETS


def write_originals(names, folder):
    """In a child, so that PyTorch and its threads never enter the process that cases are forked from."""

    def write():
        for name in names:
            if not (folder / name).exists():
                (folder / "partial").mkdir(parents=True)
                TARGETS[name].write(folder / "partial")
                (folder / "partial").rename(folder / name)

    child = multiprocessing.get_context("fork").Process(target=write)
    child.start()
    child.join()
    if child.exitcode:
        raise RuntimeError("The valid files could not be written.")
