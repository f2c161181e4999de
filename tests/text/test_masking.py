import random

import pytest

from schedtui_engine.text.masking import MaskedStream, Secrets, masked, masked_params, without_secrets

AS_GREP_COLOURS_IT = "sk_\x1b[01;31m\x1b[Klive\x1b[m\x1b[K_abcdef"
SECRET = [
    ("PGPASSWORD=x pg_dump shop --password=y", "PGPASSWORD=*** pg_dump shop --password=***"),
    ("PGPASSWORD='a b;c' psql", "PGPASSWORD='***' psql"),
    ("sh -c 'PGPASSWORD=x psql shop'", "sh -c 'PGPASSWORD=*** psql shop'"),
    ("env 'API_TOKEN=a&b' sync", "env 'API_TOKEN=***' sync"),
    ("tool '--password=a b&c' -v", "tool '--password=***' -v"),
    ("tool --password 'it'\"'\"'s' -v", "tool --password '***' -v"),
    ("tool --api-key abc --client-secret=d|gzip", "tool --api-key *** --client-secret=***|gzip"),
    ("MYSQL_PWD=x DB_PASS=y SECRET_KEY_BASE=z go", "MYSQL_PWD=*** DB_PASS=*** SECRET_KEY_BASE=*** go"),
    ("mysql -px", "mysql -p***"),
    ("mysql -psecret shop; mysql -ppassword shop", "mysql -p*** shop; mysql -p*** shop"),
    ("/usr/bin/mysqldump -u root -p'a b' -P3306 shop", "/usr/bin/mysqldump -u root -p'***' -P3306 shop"),
    ("mariadb-dump -pX1 shop; mkdir -pv x", "mariadb-dump -p*** shop; mkdir -pv x"),
    ("Command '['mysql', '-phunter2']' failed", "Command '['mysql', '-p***']' failed"),
    ("['tool', '--password', 'x', 'y']", "['tool', '--password', '***', 'y']"),
    ("sshpass -p x ssh -p 22 h", "sshpass -p *** ssh -p 22 h"),
    ("redis-cli -h h -a x save", "redis-cli -h h -a *** save"),
    ("curl -su me:x https://h/", "curl -su me:*** https://h/"),
    ('curl -H "Authorization: Bearer abc" https://h', 'curl -H "Authorization: Bearer ***" https://h'),
    ("{'Authorization': 'Basic bWU6eA=='}", "{'Authorization': 'Basic ***'}"),
    ("sent Bearer eyJhb.Gc-i_O", "sent Bearer ***"),
    ("curl -H 'X-Api-Key: abc' h", "curl -H 'X-Api-Key: ***' h"),
    ('{"accessToken": "a\\"b", "n": 1}', '{"accessToken": "***", "n": 1}'),
    ("sync(api_key='abc', token=123, n=1)", "sync(api_key='***', token=***, n=1)"),
    ("İİ password: hunter2", "İİ password: ***"),
    ("postgres://app:p@ss@db/shop redis://:x@db", "postgres://app:***@db/shop redis://:***@db"),
    ("https://h/a?access_token=x&page=2", "https://h/a?access_token=***&page=2"),
    ("https://h/a?key=AIzaSyA1b2C3d4E5", "https://h/a?key=***"),
    ("https://ghp_0123456789abcdefghij@github.com/a", "https://***@github.com/a"),
    ("curl https://hc-ping.com/5bf66975-d4c7/start", "curl https://hc-ping.com/***/start"),
    ("https://a.blob.example/b?sv=2024&sig=a%2Fb%3D&sp=r", "https://a.blob.example/b?sv=2024&sig=***&sp=r"),
    ("GET /b?X-Amz-Expires=60&X-Amz-Signature=f00d", "GET /b?X-Amz-Expires=60&X-Amz-Signature=***"),
    ('"/b?Expires=1\\u0026Signature=f00d\\u0026a=1"', '"/b?Expires=1\\u0026Signature=***\\u0026a=1"'),
    ("SMTP_AUTH=bob:pw http --auth me:x h", "SMTP_AUTH=*** http --auth *** h"),
    ("REDISCLI_AUTH=x redis-cli", "REDISCLI_AUTH=*** redis-cli"),
    ("\x1b[36mtoken\x1b[0m=\x1b[35mab\x1b[1mc\x1b[0m n=1", "\x1b[36mtoken\x1b[0m=\x1b[35m***\x1b[0m n=1"),
    ("tool --key cus_Nf3kLm9QpR2x", "tool --key ***"),
    ("https://hooks.slack.com/services/T01/B02/xYz", "https://hooks.slack.com/services/***"),
]
ORDINARY = [
    "SORT_KEY=name TOKEN_TTL=60 CACHE_KEY=daily_report PARTITION_KEY=2027-01-04 report",
    "mkdir -p /var/lib/mysql && cp -p a b; ssh -p2222 h",
    "mysql -p shop; mysqldump -P3306 --port=1 shop | tar -pcf x",
    'PGPASSWORD=$DB psql --no-password shop; tool --token="$(cat f)" --password=${P} --secret `cat f`',
    "tool --password-file /etc/p --key=/etc/ssl/a.pem --password-stdin x --max-tokens 400",
    "SSH_KEY=~/.ssh/id_rsa MONKEY=banana KEYBOARD=us-intl PWD=here USE_TOKEN=1 sort --key=2",
    "KeyError: 'customer_id'",
    "token:refresh-all secret:rotate_2 refresh token: acme-corp",
    "invalid token: expired; the password is wrong; 12 passed, pass=2",
    "duplicate key value violates unique constraint; Key (id)=(42) key=user:42",
    "SMTP_AUTH=login --auth kerberos author=me:1 AUTH=https://sso.example auth: failed",
    "killed with sig=9; signature=invalid, \x1b[31min red\x1b[0m",
    "If it was, run `schedtui restored bill --resolve --key cus_Nf3kLm9QpR2x --key 2027-01:cus_Nf3kLm9QpR2y`.",
    "the bearer of bad news; authorization: not granted",
    "http://host:8080/to/me@example.com ssh://git@github.com/a",
]


@pytest.mark.parametrize(("text", "shown"), SECRET)
def test_what_looks_like_a_secret_is_masked_once(text, shown):
    assert Secrets().mask(text) == shown
    assert Secrets().mask(shown) == shown


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_stays_readable(text):
    assert Secrets().mask(text) == text


def test_values_of_secret_variables_are_masked_in_the_forms_that_programs_print():
    secrets = Secrets.of(
        {"STRIPE_KEY": "sk_live_abcdef", "db_password": "a/b\\c d", "SORT_KEY": "name", "TOKEN_TTL": "6000"}
        | {"PIN_SECRET": "open", "DATABASE_URL": "postgres://app:p%40ssw0rd@db/shop", "PGPASSWORD": "x"}
    )
    text = r"xsk_live_abcdefx a/b\c d 'a/b\\c d' a%2Fb%5Cc%20d p@ssw0rd open opened name 6000 x"
    assert secrets.mask(text) == "x***x *** '***' *** *** *** opened name 6000 x"
    assert "sk_live" not in repr(secrets)


def test_parts_of_a_secret_are_masked_when_they_are_printed_alone():
    secrets = Secrets.of(
        {
            "DB_SECRET": '{"host": "db.example", "login": [{"password": "caf\\u00e9 noir"}], "id": "Nf3kLm9QpR2x"}',
            "SERVICES": '{"mail": {"api_key": "opensesame", "id": "Zx81kLm9QpR2"}}',
            "STORAGE": "AccountName=shop;AccountKey=bWFkZSB1cA==",
            "SMTP_AUTH": "robert:hunter2",
        }
    )
    readable = "db.example Zx81kLm9QpR2 shop robert"
    text = f"café noir, Nf3kLm9QpR2x, opensesame, bWFkZSB1cA==, hunter2, {readable}"
    assert secrets.mask(text) == f"***, ***, ***, ***, ***, {readable}"


def test_a_colour_code_inside_a_known_value_does_not_hide_it():
    assert Secrets.of({"API_KEY": "sk_live_abcdef"}).mask(f"<{AS_GREP_COLOURS_IT}>") == "<***>"


@pytest.mark.parametrize(
    ("name", "value", "readable"),
    [
        ("POSTGRES_PASSWORD", "postgres", "psql -U postgres: /var/lib/postgresql"),
        ("LLM_MAX_TOKEN", "2027", "2027-01-04, 2027 rows"),
        ("DOOR_SECRET", "4711", "pid 147112"),
    ],
)
def test_a_value_that_is_there_by_chance_stays_readable(name, value, readable):
    assert Secrets.of({name: value}).mask(readable) == readable
    assert Secrets.of({name: value}).mask(f"{name}={value}") == f"{name}=***"


def test_a_secret_url_is_masked_whole_and_by_its_token():
    secrets = Secrets.of({}, ["https://ping.example/p/5bf66975-d4c7-4bf5", "json://h/alerts"])
    text = "json://h/alerts: no answer from ping.example with url: /p/5bf66975-d4c7-4bf5"
    assert secrets.mask(text) == "***: no answer from ping.example with url: /p/***"


def test_secrets_that_overlap_leave_no_part():
    assert Secrets.of({"A_TOKEN": "abcdefghij", "B_TOKEN": "ghijklmnop"}).mask("<abcdefghijklmnop>") == "<***>"


def test_a_stream_gives_the_same_text_wherever_its_reads_end():
    chance = random.Random(1)
    values = {"API_KEY": "sk_live_abcdef", "TLS_KEY": "--BEGIN--\nMIIEvQ1BADANBg\n--END--", "A_SECRET": "open"}
    secrets = Secrets.of(values)
    lines = [
        *(text for text, _ in SECRET),
        *ORDINARY,
        *values.values(),
        AS_GREP_COLOURS_IT,
        "sk_live_abc",
        "reopen opened",
    ]
    for _ in range(600):
        text = chance.choice("\n\r").join(chance.sample(lines, 3))
        stream, size = MaskedStream(secrets), chance.choice((1, 2, 7, 30))
        pieces = [stream.feed(text[start : start + size]) for start in range(0, len(text), size)]
        assert "".join(pieces) + stream.feed("", final=True) == secrets.mask(text)


def test_a_stream_holds_back_little():
    stream = MaskedStream(Secrets.of({"API_KEY": "sk_live_abcdef"}))
    assert [stream.feed(piece) for piece in ("copying", "...", " 50%\r", "token=abc\n")] == [
        *("copying", "...", " 50%\r", "token=***\n")
    ]
    assert sum(len(stream.feed("key" * 10_000)) for _ in range(5)) > 130_000


def test_the_environment_is_known_everywhere(monkeypatch):
    monkeypatch.setenv("BILLING_TOKEN", "hunter2hunter2")
    assert masked("refused hunter2hunter2") == "refused ***"
    params = {"customer": 42, "api_token": "x", "note": "hunter2hunter2", "sort_key": "name"}
    assert masked_params({"max_token": 2027}) == {"max_token": 2027}
    assert masked_params(params) == {"customer": 42, "api_token": "***", "note": "***", "sort_key": "name"}


def test_another_user_inherits_no_secret():
    kept = {"PATH": "/usr/bin", "LANG": "C", "SORT_KEY": "name", "TOKEN_TTL": "60", "PGHOST": "db.example"}
    secret = {"PGPASSWORD": "x", "SCHEDTUI_HOST": "a", "DATABASE_URL": "postgres://a:b@db.example/c"}
    behind_alerts = {"HOOK": "json://h/alerts", "TOPIC": "ourtopic", "SLACK": "T01/B02/xYz", "BOT": "botname"}
    urls = ["json://h/alerts", "ntfy://h/ourtopic", "slack://T01/B02/xYz", "pover://botname", secret["DATABASE_URL"]]
    assert without_secrets(kept | secret | behind_alerts, urls) == kept
