"""Looks up each of the given symbols' plain names in many versions. For each answer it prints the request, the
symbols that have that address, and the file that it lies in."""

import ctypes
import itertools
import json
import os
import sys

VERSIONS = 11000, 11020, 11030, 11040, 11080, 12000, 12020, 12030, 12050, 12090, 13000, 13010, 13020
driver = ctypes.CDLL("libcuda.so.1")
exported = {name: ctypes.cast(driver[name], ctypes.c_void_p).value for name in sys.argv[1:] if hasattr(driver, name)}
answers = []
for name, version, flags in itertools.product({name.split("_")[0] for name in exported}, VERSIONS, [0, 2]):
    address, where = ctypes.c_void_p(), (ctypes.c_char_p * 4)()
    driver.cuGetProcAddress_v2(name.encode(), ctypes.byref(address), version, ctypes.c_uint64(flags), None)
    if address.value:
        ctypes.CDLL(None).dladdr(address, where)
        symbols = [symbol for symbol, value in exported.items() if value == address.value]
        answers.append([name, version, bool(flags), symbols, os.path.basename(where[0].decode())])
print(json.dumps(answers))
