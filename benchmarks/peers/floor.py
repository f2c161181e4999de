"""The least that each workload can cost: `python floor.py WORKLOAD COUNT`."""

import os
import sqlite3
import sys
import time

workload, count = sys.argv[1], int(sys.argv[2])

if workload == "spawns":
    began = time.perf_counter()
    children = [os.posix_spawn("/bin/sh", ["sh", "-c", "true"], {}) for _ in range(count)]
    assert not any(os.waitpid(child, 0)[1] for child in children)
else:
    database = sqlite3.connect("floor.db", isolation_level=None)
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE IF NOT EXISTS runs (at)")
    began = time.perf_counter()
    for _ in range(1 if workload == "cold" else count):
        database.execute("INSERT INTO runs VALUES (0)")
        if workload == "shell":
            os.waitpid(os.posix_spawn("/bin/sh", ["sh", "-c", "true"], {}), 0)
print(time.perf_counter() - began)
