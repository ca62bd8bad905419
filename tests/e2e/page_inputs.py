"""Usage: page_inputs.py FOLDER. Writes a tombstone and its symbols for tests/pages/serve.test.js."""

import sys
from pathlib import Path

import shop
from tools import llvm, tool, write

SYSTEM = "/apex/com.android.runtime/lib64/bionic/libc.so"
TOMBSTONE = f"""{shop.BANNER}ABI: 'arm64'
pid: 4101, tid: 4120, name: checkout  >>> com.example.shop <<<
signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x0
Cause: null pointer dereference

backtrace:
    #00 pc 000000000004e2c0  {SYSTEM} (strlen+16) (BuildId: 5812256023147338b8a9538321d4c456)
{{frames}}    #40 pc 00000000000b63b0  {SYSTEM} (BuildId: 5812256023147338b8a9538321d4c456)

--- --- --- --- --- --- --- --- --- --- --- --- --- --- --- ---
pid: 4101, tid: 4101, name: example.shop  >>> com.example.shop <<<

backtrace:
    #00 pc 00000000000a4a78  {SYSTEM} (__epoll_pwait+8) (BuildId: 5812256023147338b8a9538321d4c456)
"""

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    write(folder / "tombstone.txt", TOMBSTONE.format(frames=shop.frames(shop.WITH_ID)))
    shop.archive(folder / "symbols.zip", {"arm64-v8a/libshop.so": shop.library()})
    shop.archive(folder / "partly.zip", {"libshop.so": shop.library(), "libcut.so": shop.older().read_bytes()[:2000]})
    tool(llvm("llvm-strip"), shop.library(), "-o", folder / "libshop.so")
    shop.archive(folder / "bugreport.zip", {"bugreport.txt": "no symbols"})
