"""Private database servers on free loopback ports, for tests and benchmarks: `with RedisServer() as server: ...`."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

PASSWORD = "pw-Zq81"
_FOLDERS = (
    "usr/sbin",
    "usr/lib/postgresql/*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)


def freeze(pid):
    """Returns once it has stopped. Until its main thread has taken the signal, its other threads go on working."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        process.suspend()
        while process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
            time.sleep(0.001)


def program(name):
    folders = [str(folder) for pattern in _FOLDERS for folder in sorted(Path("/").glob(pattern), reverse=True)]
    if found := shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", os.defpath), *folders])):
        return Path(found)
    raise RuntimeError(f"{name} is not installed. scripts/test installs it.")


def free_port():
    """Below the range that systems hand to clients, so that nothing takes it while its server is down."""
    while True:
        port = 12_000 + int.from_bytes(os.urandom(2)) % 20_000
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port


def make_certificate(folder, name="server"):
    """A self-signed certificate for 127.0.0.1, and its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *request.split(), "-subj", f"/CN={name}", "-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    key.chmod(0o600)
    return certificate, key


class Server:
    """`start` after `stop` or `kill` brings back the same data on the same port. `close` removes it all."""

    stop_signal = signal.SIGTERM

    def __init__(self, *options, tls=False):
        self.options = options  # Added to the server's command line.
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="schedtui-", dir="/tmp"))  # Short enough for a socket's path.
        self.certificate, self._key = make_certificate(self.folder) if tls else (None, None)
        self._process = None
        self._installed = False
        self._account = {}
        if os.geteuid() == 0:  # PostgreSQL and PgBouncer refuse to run as root.
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, *self.folder.iterdir()):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

    def start(self):
        if self._process:
            return
        if not self._installed:
            self._install()
            self._installed = True
        self._process = self._spawn(*self._command(), *self.options)
        deadline = time.monotonic() + 60
        while True:
            try:
                self._greet()
                return
            except Exception as error:
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise self._failure() from error
                time.sleep(0.02)

    def stop(self):
        if self._process:
            self.thaw()
            self._process.send_signal(self.stop_signal)
            self._process.wait(60)
            self._process = None

    def kill(self):
        if self._process:
            self.freeze()
            family = self._signal(signal.SIGKILL)
            self._process.wait()
            self._process = None
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    while process.status() != psutil.STATUS_ZOMBIE:
                        time.sleep(0.01)

    def freeze(self):
        if self._process.poll() is None:
            freeze(self._process.pid)  # First, so that it starts no more children.
            for child in psutil.Process(self._process.pid).children(recursive=True):
                freeze(child.pid)

    def thaw(self):
        self._signal(signal.SIGCONT)

    def close(self):
        try:
            self._end()
        finally:
            shutil.rmtree(self.folder)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def _end(self):
        self.kill()

    def _install(self):
        pass

    def _signal(self, number):
        """Signals the server and its children, each of which PostgreSQL puts in a group of its own."""
        if self._process.poll() is not None:
            return []
        children = psutil.Process(self._process.pid).children(recursive=True)
        for process in (self._process, *children):
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return children

    def _spawn(self, *command):
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                [str(word) for word in command],
                cwd=self.folder,
                env={**os.environ, "LC_ALL": "C", "TMPDIR": str(self.folder)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._account,
            )

    def _run(self, *command):
        if self._spawn(*command).wait():
            raise self._failure()

    def _failure(self):
        return RuntimeError(f"{type(self).__name__} did not start:\n{(self.folder / 'log').read_text()[-3000:]}")


class RedisServer(Server):
    """Persists every write, unless `options` say otherwise. TEST_REDIS_PROGRAM names another program, like Valkey."""

    @property
    def url(self):
        if self.certificate:
            return f"rediss://:{PASSWORD}@127.0.0.1:{self.port}/0?ssl_ca_certs={self.certificate}"
        return f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"

    def command(self, *words):
        import redis

        with redis.Redis.from_url(self.url, socket_timeout=10) as client:
            return client.execute_command(*words)

    def _command(self):
        ports = ["--port", self.port]
        if self.certificate:
            ports = ["--port", 0, "--tls-port", self.port, "--tls-auth-clients", "no"]
            ports += ["--tls-cert-file", self.certificate, "--tls-key-file", self._key]
        return [
            program(os.environ.get("TEST_REDIS_PROGRAM", "redis-server")),
            *("--bind", "127.0.0.1", *ports, "--requirepass", PASSWORD),
            *("--save", "", "--appendonly", "yes", "--appendfsync", "always"),
        ]

    def _greet(self):
        self.command("DBSIZE")


class PostgresServer(Server):
    stop_signal = signal.SIGINT  # Does not wait for clients to leave.

    @property
    def url(self):
        tls = f"?sslmode=verify-full&sslrootcert={self.certificate}" if self.certificate else ""
        return f"postgresql://app:{PASSWORD}@127.0.0.1:{self.port}/postgres{tls}"

    def sql(self, statement, *values):
        import psycopg

        with psycopg.connect(self.url, autocommit=True, connect_timeout=10) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else []

    def dump(self, prefix):
        return self.client("pg_dump", "--format=custom", f"--table={prefix}*")

    def restore(self, dump):
        self.client("pg_restore", "--clean", "--if-exists", "--single-transaction", given=dump)

    def client(self, name, *options, given=b""):
        command = [program("postgres").resolve().with_name(name), f"--dbname={self.url}", *options]
        return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout

    def _install(self):
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        options = "-D data -U app -A scram-sha-256 --pwfile password -E UTF8 --locale C --no-sync"
        self._run(program("postgres").resolve().with_name("initdb"), *options.split())

    def _command(self):
        command = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        if self.certificate:
            command += ["--ssl=on", f"--ssl_cert_file={self.certificate}", f"--ssl_key_file={self._key}"]
        return command

    def _greet(self):
        self.sql("SELECT 1")

    def _end(self):
        self.stop()  # A killed one leaves its shared memory behind.


class PgBouncer(PostgresServer):
    """In transaction mode, handing out its connections in turn, so that whatever relies on a session breaks."""

    stop_signal = signal.SIGQUIT

    def __init__(self, postgres):
        super().__init__()
        self.postgres = postgres

    def _install(self):
        (self.folder / "users").write_text(f'"app" "{PASSWORD}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={self.postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1\n"
            "min_pool_size = 3\nserver_reset_query_always = 1\nserver_login_retry = 1\n"
            "ignore_startup_parameters = options\n"  # As hosted poolers do.
        )
        for name in ("users", "pgbouncer.ini"):
            (self.folder / name).chmod(0o644)

    def _command(self):
        return [program("pgbouncer"), "pgbouncer.ini"]

    def _end(self):
        self.kill()


class MysqlServer(Server):
    """MariaDB, or Oracle's MySQL if TEST_MYSQL_PROGRAM is mysqld."""

    is_oracles = os.environ.get("TEST_MYSQL_PROGRAM") == "mysqld"
    _SMALL = ("--no-defaults", "--innodb-buffer-pool-size=64M") + (
        ("--mysqlx=0", "--secure-file-priv=", "--auto-generate-certs=0")
        if is_oracles
        else ("--innodb-log-file-size=16M",)
    )

    @property
    def url(self):
        tls = f"?ssl-ca={self.certificate}" if self.certificate else ""
        return f"mysql://app:{PASSWORD}@127.0.0.1:{self.port}/app{tls}"

    def sql(self, statement, *values):
        import pymysql

        login = {"user": "app", "password": PASSWORD, "database": "app", "ssl_disabled": True, "read_timeout": 30}
        with closing(pymysql.connect(host="127.0.0.1", port=self.port, autocommit=True, **login)) as connection:
            cursor = connection.cursor()
            cursor.execute(statement, values or None)
            return list(cursor.fetchall())

    def add_user(self, name, password, privileges):
        self.sql(f"CREATE USER {name} IDENTIFIED BY '{password}'")
        self.sql(f"GRANT {privileges} ON app.* TO {name}")

    def dump(self, prefix, *options):
        tables = [name for (name,) in self.sql("SHOW TABLES") if name.startswith(prefix)]
        tool = ("mysqldump", "--set-gtid-purged=OFF") if self.is_oracles else ("mariadb-dump",)
        return self.client(*tool, "--single-transaction", *options, "app", *tables)

    def restore(self, dump):
        # The stored states come from MariaDB, and would have had this server's usual collation.
        dump = dump.replace(b" COLLATE=utf8mb4_general_ci", b"") if self.is_oracles else dump
        self.client("mysql" if self.is_oracles else "mariadb", "app", given=dump)

    def client(self, name, *options, given=b""):
        command = [program(name), "--no-defaults", "-h127.0.0.1", f"-P{self.port}", "-uapp", f"-p{PASSWORD}", *options]
        return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout

    def _install(self):
        tool, option = (
            ("mysqld", "--initialize-insecure") if self.is_oracles else ("mariadb-install-db", "--skip-test-db")
        )
        self._run(program(tool), *self._SMALL, f"--datadir={self.folder}/data", option)
        (self.folder / "init.sql").write_text(
            "CREATE DATABASE IF NOT EXISTS app;\n"
            f"CREATE USER IF NOT EXISTS app IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO app WITH GRANT OPTION;\n"
        )
        (self.folder / "init.sql").chmod(0o644)

    def _command(self):
        server = program("mysqld" if self.is_oracles else "mariadbd")
        command = [server, *self._SMALL, f"--datadir={self.folder}/data", "--skip-name-resolve"]
        command += ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/socket"]
        command += [f"--init-file={self.folder}/init.sql", "--innodb-file-per-table=0"]
        if self.certificate:
            command += [f"--ssl-cert={self.certificate}", f"--ssl-key={self._key}"]
        return command

    def _greet(self):
        self.sql("SELECT 1")
