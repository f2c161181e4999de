"""The stored states in the numbered folders: how they are written, and how a test loads one under its own prefix."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).parent
PREFIX = "kept_"
SERVERS = {"redis": "redis_server", "postgres": "postgres_server", "mysql": "mysql_server"}
BACKENDS = ("sqlite", *SERVERS)


def redis_dump(server):
    dump = {}
    for key in sorted(key.decode() for key in server.command("KEYS", f"{PREFIX}*")):
        if server.command("TYPE", key) == b"hash":
            dump[key] = {id.decode(): value.decode() for id, value in sorted(server.command("HGETALL", key).items())}
        else:
            dump[key] = [member.decode() for member in server.command("ZRANGE", key, 0, -1)]
    return json.dumps(dump, indent=1)


def postgres_dump(server):
    text = server.client("pg_dump", "--inserts", "--no-owner", f"--table={PREFIX}*").decode()
    return re.sub(r"(?m)^(--|\\|SET |SELECT pg_catalog|$).*\n", "", text).strip()


def mysql_dump(server):
    text = server.dump(PREFIX, "--compact", "--skip-extended-insert").decode()
    return re.sub(r"(?m)^/\*M?!(999999|40101).*\n", "", text).strip()


def text_of(version, name, prefix):
    return (HERE / str(version) / name).read_text(encoding="utf-8").replace(PREFIX, prefix)


def documents(version, table, prefix=PREFIX):
    """The records of a table as JSON, by id. The same ones are in each of a format's states."""
    key = prefix + "{state}:" + (table if version == 1 or table == "format" else f"{version}:{table}")
    values = json.loads(text_of(version, "redis.json", PREFIX)).get(key, {})
    return {id: json.loads(value.partition("\n")[0]) for id, value in values.items()}


def load(request, backend, version):
    """Gives the location of the state, which has the prefix of the test."""
    prefix = request.getfixturevalue("prefix")
    if backend == "sqlite":
        path = request.getfixturevalue("tmp_path") / "state.db"
        with closing(sqlite3.connect(path)) as database:
            database.executescript(text_of(version, "state.sql", prefix))
        return str(path)
    server = request.getfixturevalue(SERVERS[backend])
    if backend == "postgres":
        server.sql(text_of(version, "postgres.sql", prefix))
    elif backend == "mysql":
        server.restore(b"SET NAMES utf8mb4;\n" + text_of(version, "mysql.sql", prefix).encode())
    else:
        for key, content in json.loads(text_of(version, "redis.json", prefix)).items():
            if isinstance(content, dict):
                server.command("HSET", key, *(word for pair in content.items() for word in pair))
            else:
                server.command("ZADD", key, *(word for member in content for word in (0, member)))
    return server.url
