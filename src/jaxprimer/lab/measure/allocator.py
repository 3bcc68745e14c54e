"""Ask glibc's allocator for what resident memory hides. Its settings are never changed."""

import ctypes
import functools
import platform
from typing import Any


class _Usage(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = [(name, ctypes.c_size_t) for name in _names.split()]


@functools.cache
def _glibc() -> Any:
    if platform.libc_ver()[0] != "glibc" or not hasattr(libc := ctypes.CDLL(None), "mallinfo2"):
        return None
    libc.mallinfo2.restype = _Usage
    return libc


def release_free_pages() -> None:
    """Give kept pages back to the system, so that a call that reuses them is seen to grow."""
    if libc := _glibc():
        libc.malloc_trim(0)


def allocated_bytes() -> int:
    """What has been handed out, which shows reuse of the pages that XLA's threads never release."""
    if not (libc := _glibc()):
        return 0
    usage = libc.mallinfo2()
    return int(usage.uordblks + usage.hblkhd)
