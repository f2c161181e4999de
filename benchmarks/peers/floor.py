"""The least that each workload can cost: `python floor.py WORKLOAD COUNT`."""

import os
import sys
import time

workload, count = sys.argv[1], int(sys.argv[2])
SET_UP = ("PRAGMA journal_mode = WAL", "PRAGMA synchronous = FULL", "CREATE TABLE IF NOT EXISTS runs (at)")

if workload == "cold":
    from sqlalchemy import create_engine

    with create_engine("sqlite:///floor.db").begin() as connection:
        for statement in (*SET_UP, "INSERT INTO runs VALUES (0)"):
            connection.exec_driver_sql(statement)
elif workload == "spawns":
    began = time.perf_counter()
    children = [os.posix_spawn("/bin/sh", ["sh", "-c", "true"], {}) for _ in range(count)]
    assert not any(os.waitpid(child, 0)[1] for child in children)
    print(time.perf_counter() - began)
else:
    import sqlite3

    database = sqlite3.connect("floor.db", isolation_level=None)
    for statement in SET_UP:
        database.execute(statement)
    began = time.perf_counter()
    for _ in range(count):
        database.execute("INSERT INTO runs VALUES (0)")
        if workload == "shell":
            os.waitpid(os.posix_spawn("/bin/sh", ["sh", "-c", "true"], {}), 0)
    print(time.perf_counter() - began)
