"""Ways in which a real database holds its clients up, and a count of the connections that they have there."""

from contextlib import closing, contextmanager

import psycopg
import pymysql

from tests.support.cli import until
from tests.support.servers import PASSWORD, MysqlServer, PostgresServer


def replicating(kind):
    """A server that can be told to wait for a standby."""
    if kind is PostgresServer:
        return kind()
    return kind("--plugin-load=semisync_source.so") if kind.is_oracles else kind("--log-bin")


def connections(server):
    """Apart from the one that asks, and the one that holds a lock."""
    if isinstance(server, PostgresServer):
        return server.sql("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'schedtui'")[0][0]
    return sum(row[3] == "app" for row in server.sql("SHOW PROCESSLIST")) - 1


@contextmanager
def _holding(server, statement):
    if isinstance(server, PostgresServer):
        connection = psycopg.connect(server.url)
    else:
        connection = pymysql.connect(host="127.0.0.1", port=server.port, user="app", password=PASSWORD)
    with closing(connection):
        connection.cursor().execute(statement)
        yield


def table_lock(server, prefix):
    """As VACUUM FULL or ALTER TABLE takes. Even reads wait."""
    if isinstance(server, PostgresServer):
        return _holding(server, f"LOCK TABLE {prefix}format")
    return _holding(server, f"LOCK TABLES app.{prefix}format WRITE")


def dump_lock(server, prefix):
    """Only writes wait, as while mysqldump runs."""
    if isinstance(server, MysqlServer):
        return _holding(server, "FLUSH TABLES WITH READ LOCK")
    tables = server.sql("SELECT tablename FROM pg_tables WHERE starts_with(tablename, %s)", prefix)
    return _holding(server, f"LOCK TABLE {', '.join(name for (name,) in tables)} IN SHARE MODE")


@contextmanager
def absent_standby(server, prefix):
    """Each commit waits, and no time-out ends that."""

    def wait_for(name):
        if isinstance(server, PostgresServer):
            server.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{name}'")
            server.sql("SELECT pg_reload_conf()")
            until(lambda: server.sql("SHOW synchronous_standby_names") == [(name,)])
        else:
            setting = f"SET GLOBAL rpl_semi_sync_{'source' if server.is_oracles else 'master'}"
            server.sql(f"{setting}_timeout = 3600000")
            server.sql(f"{setting}_enabled = {bool(name)}")

    wait_for("away")
    try:
        yield
    finally:
        wait_for("")
