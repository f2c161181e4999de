"""The store on MySQL and MariaDB."""

import os
import ssl
from typing import Any

import pymysql
from pymysql.constants import CLIENT, CR, ER

from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.store.connected import PATIENCE
from schedtui_engine.store.contract import Conflict
from schedtui_engine.store.format import Mode
from schedtui_engine.store.sql.server import ABANDONED_AFTER, SqlServerStore
from schedtui_engine.store.sql.statements import Syntax
from schedtui_engine.store.sql.store import Fetched

_SESSION = "SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', autocommit = 1"
_CONFLICTS = (ER.DUP_ENTRY, ER.LOCK_DEADLOCK, ER.CHECKREAD)
_PASSING = {
    *(CR.CR_CONNECTION_ERROR, CR.CR_CONN_HOST_ERROR, CR.CR_SERVER_GONE_ERROR, CR.CR_SERVER_LOST),
    *(ER.CON_COUNT_ERROR, ER.TOO_MANY_USER_CONNECTIONS, ER.SERVER_SHUTDOWN, ER.QUERY_INTERRUPTED),
    *(ER.DISK_FULL, ER.RECORD_FILE_FULL, ER.OUT_OF_RESOURCES, ER.LOCK_WAIT_TIMEOUT, ER.ERROR_DURING_COMMIT),
    *(ER.NET_READ_ERROR, ER.NET_READ_INTERRUPTED, ER.OPTION_PREVENTS_STATEMENT),
    *(1047, 1836, 1927, 4031),  # A cluster node that is not ready, a replica, a killed or an idle connection.
}
_OPTIONS = ("unix_socket", "charset", "ssl_mode", "ssl_ca", "ssl_cert", "ssl_key")
_SSL_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")


class MysqlStore(SqlServerStore):
    driver_errors = (pymysql.Error, OSError, UnicodeError)
    syntax = Syntax(paramstyle="format", quote="`", among="id IN :ids", arm="({})")
    begin = (f"SET wait_timeout = {ABANDONED_AFTER}", "BEGIN")
    after_end = ("SET wait_timeout = DEFAULT",)

    def _dial(self) -> Any:
        address = self._address
        if not address.database:
            raise self._unusable("the URL names no database.")
        options = {name.lower().replace("-", "_"): value for name, value in address.options.items()}
        if options.keys() - set(_OPTIONS):
            raise self._unusable(f"the URL has an unknown option. It can have {', '.join(_OPTIONS)}.")
        return pymysql.connect(
            host=address.host,
            port=address.port or 0,
            unix_socket=options.get("unix_socket"),
            user=address.user,
            password=address.password.encode(),
            database=address.database,
            charset="utf8mb4",
            client_flag=CLIENT.MULTI_STATEMENTS,
            init_command=_SESSION,
            autocommit=None,
            connect_timeout=PATIENCE,
            read_timeout=PATIENCE,
            write_timeout=PATIENCE,
            **self._tls(options),
        )

    def _tls(self, options: dict[str, str]) -> dict[str, Any]:
        """`ssl-mode` as the mysql client takes it, except that naming a CA is enough to check the host's name."""
        usual = "VERIFY_IDENTITY" if "ssl_ca" in options else "REQUIRED" if "ssl_cert" in options else "PREFERRED"
        mode = options.get("ssl_mode", usual).upper()
        if mode not in _SSL_MODES:
            raise self._unusable(f"ssl-mode must be one of {', '.join(_SSL_MODES)}.")
        if mode in ("DISABLED", "PREFERRED"):
            return {"ssl_disabled": mode == "DISABLED"}
        files = {name: options[f"ssl_{name}"] for name in ("ca", "cert", "key") if f"ssl_{name}" in options}
        try:
            context = ssl.create_default_context(cafile=files.get("ca"))
            if "cert" in files:
                context.load_cert_chain(files["cert"], files.get("key"))
        except OSError as error:
            raise self._unusable(f"its certificate files cannot be read ({error.strerror}).") from None
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The certificates that MySQL makes for itself fail this.
        context.check_hostname = mode == "VERIFY_IDENTITY"
        context.verify_mode = ssl.CERT_NONE if mode == "REQUIRED" else ssl.CERT_REQUIRED
        return {"ssl": context}

    def _clock_and_identity(self) -> str:
        identity = f"(SELECT CAST(MAX(identity) AS SIGNED) FROM {self._quoted('format')})"
        return f"CONCAT_WS(' ', UNIX_TIMESTAMP(NOW(6)), {identity})"

    def _select(self, arms: list[str], values: list[object]) -> tuple[float, list[Fetched]]:
        """The identity is an odd number of eight digits in a FLOAT column.

        MySQL's own table ids change with every ALTER and OPTIMIZE, and differ on a replica. This number survives
        those, but a dump prints only six digits of a FLOAT, so a restore leaves it even. A writer then draws a new one.
        """
        found = super()._select(arms, values)
        if self.mode is Mode.READ or not self._identity or int(self._identity) % 2:
            return found
        drawn = 10_000_001 + 2 * (int.from_bytes(os.urandom(4)) % 3_000_000)
        self._cursor.execute(f"UPDATE {self._quoted('format')} SET identity = %s WHERE identity %% 2 = 0", (drawn,))
        return super()._select(arms, values)

    def _id_list(self, ids: list[str]) -> object:
        return ids or [None]

    def _create(self, marker: Changes) -> None:
        """MySQL commits each definition on its own, so this may be finishing what a dead process began."""
        from schedtui_engine.store.sql.schema import definitions

        lock = "schedtui-" + digest(f"{self._address.database} {self.prefix}")
        if not self._value("SELECT GET_LOCK(%s, %s)", lock, int(PATIENCE)):
            raise self._unavailable("another process is still creating it")
        if self._marker():
            self._value("SELECT RELEASE_LOCK(%s)", lock)
            raise Conflict
        for definition in definitions("mysql", self.prefix):
            try:
                self._run([definition])
            except pymysql.Error as error:
                if _code(error) != ER.DUP_KEYNAME:
                    raise
        self._apply(marker)
        self._value("SELECT RELEASE_LOCK(%s)", lock)

    def _is_conflict(self, error: Exception) -> bool:
        return _code(error) in _CONFLICTS

    def _is_missing_table(self, error: Exception) -> bool:
        return _code(error) == ER.NO_SUCH_TABLE

    def _explain(self, error: Exception) -> StoreError:
        cause = self._address.masked(str(error.args[-1] if error.args else error))
        untrusted = isinstance(getattr(error, "original_exception", error), ssl.SSLCertVerificationError)
        passing = _code(error) in _PASSING or isinstance(error, pymysql.InterfaceError | OSError)
        return self._unavailable(cause) if passing and not untrusted else self._unusable(cause)

    def _inspect(self) -> list[str]:
        if self._value("SELECT @@innodb_flush_log_at_trx_commit") in (0, 2):
            return [
                "MySQL does not flush each commit, so after a power cut a slot can run twice. "
                "Set innodb_flush_log_at_trx_commit to 1."
            ]
        return []


def _code(error: Exception) -> object:
    return error.args[0] if isinstance(error, pymysql.Error) and error.args else None
