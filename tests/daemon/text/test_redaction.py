import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallboy.settings import Redaction, Settings
from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.text.redaction import Redactor
from tallboy_daemon.text.secret_places import PLACES
from tallboy_daemon.text.secret_shapes import SHAPES

redact = Redactor(Redaction()).redact


def mixed(length):
    return ("q7Zk2Wm9Xp4R" * 20)[:length]


def hexadecimal(length):
    return ("9f3a71c0" * 20)[:length]


def marker(edge):
    return f"-----{edge} RSA PRIVATE" + " KEY-----"


MIXED_BODIES = {
    "anthropic-key": "sk-ant-api03-", "openrouter-key": "sk-or-v1-", "openai-key": "sk-proj-", "api-key": "sk-",
    "stripe-key": "sk_live_", "github-token": "ghp_ github_pat_", "gitlab-token": "glpat-", "aws-key": "ABSK",
    "google-key": "AIza ya29.", "slack-token": "xoxb-12-", "huggingface-token": "hf_", "groq-key": "gsk_",
    "xai-key": "xai-", "perplexity-key": "pplx-", "replicate-token": "r8_", "nvidia-key": "nvapi-",
    "langsmith-key": "lsv2_pt_", "pinecone-key": "pcsk_", "tavily-key": "tvly-", "npm-token": "npm_",
    "pypi-token": "pypi-AgE", "docker-token": "dckr_pat_", "shopify-token": "shpat_", "square-token": "sq0atp-",
    "supabase-key": "sb_secret_", "planetscale-token": "pscale_pw_", "netlify-token": "nfp_",
    "vercel-token": "vcp_", "fly-token": "fm2_", "heroku-key": "HRKU-", "tailscale-key": "tskey-auth-",
    "vault-token": "hvs.", "doppler-token": "dp.st.dev.", "1password-token": "ops_eyJ", "grafana-token": "glsa_",
    "sentry-token": "sntrys_", "atlassian-token": "ATATT3", "linear-key": "lin_api_", "notion-token": "ntn_",
    "figma-token": "figd_", "private-key": "LS0tLS1CRUdJTi" + "BQUklWQVRF",
}  # fmt: skip
HEX_BODIES = {
    "rubygems-token": "rubygems_", "digitalocean-token": "dop_v1_", "databricks-token": "dapi",
    "pulumi-token": "pul-", "postman-key": "PMAK-",
}  # fmt: skip
TOKENS = [
    *((kind, prefix + mixed(64)) for kind, prefixes in MIXED_BODIES.items() for prefix in prefixes.split()),
    *((kind, prefix + hexadecimal(64)) for kind, prefix in HEX_BODIES.items()),
    ("aws-key", "AKIA" + mixed(16).upper()),
    ("newrelic-key", "NRAK-" + mixed(27).upper()),
    ("sendgrid-key", f"SG.{mixed(22)}.{mixed(43)}"),
    ("jwt", f"eyJ{mixed(20)}.eyJ{mixed(40)}.{mixed(43)}"),
    ("private-key", "AGE-SECRET-KEY-1" + mixed(58).upper()),
    ("private-key", "\n".join([marker("BEGIN"), mixed(64), "ab==", marker("END")])),
    ("private-key", "\\n".join([marker("BEGIN"), mixed(64), "ab==", marker("END")])),
    ("private-key", "\n".join([marker("BEGIN"), mixed(64), mixed(30)])),
    ("private", "<private>one\n<PRIVATE>two</private> three</private>"),
]
# The secret stands in place of the `§`.
PLACED = [
    ("api-key", '{"api_key": §}', "480275193"),
    ("password", "sqlplus -S mara/§@kiln", "wren4sky"),
    ("password", "jdbc:oracle:thin:mara/§@kiln:1521:shop", "wren4sky"),
    ("password", "kiln:5432:*:mara:§", "wren4sky"),
    ("password", "lftp -u mara,§ kiln", "wren4sky"),
    ("webhook", "https://hooks.slack.com/services/§", "T01/B02/" + mixed(24)),
    ("webhook", "https://discord.com/api/webhooks/123456789012345678/§", mixed(68)),
    ("telegram-token", "bot123456789:§", "AA" + mixed(33)),
    ("password", "postgres://app:§@db:5432/main", "p@ssw0rd"),
    ("password", "redis://:§@cache", "swordfish"),
    ("authorization", 'curl -H "Authorization: Bearer §"', hexadecimal(32)),
    ("authorization", '{"Authorization": "Basic §"}', "dXNlcjpwdw=="),
    ("authorization", "send Bearer § along", mixed(30)),
    ("password", "curl -s -u admin:§ localhost", "swordfish"),
    ("password", "mysql -u root -p§ shop", "swordfish"),
    ("password", "<password>§</password>", "swordfish"),
    ("password", "export DB_PASSWORD=§\nnext", "swordfish"),
    ("password", "password = '§'", "supersecret"),
    ("password", "POSTGRES_PASSWORD=§", "hunterpassword1"),
    ("password", "DB_PASS=§", "Tr0ub4dor&3"),
    ("password", "db:\n  password: §\n  port: 1", "swordfish"),
    ("password", "password: §", "correct-horse-battery"),
    ("password", "use password=§ for staging", "hunter2"),
    ("password", "password = §", "S3cr3t!pass"),
    ("password", '{"password": "§", "a": 1}', "correct horse battery"),
    ("password", '{\\"password\\":\\"§\\"}', "swordfish"),
    ("password", "password: str = '§'", "swordfish"),
    ("password", "login --password § --verbose", "swordfish"),
    ("password", "Server=db;Pwd=§;Database=shop", mixed(12)),
    ("api-key", "aws_secret_access_key = §", mixed(20) + "/" + mixed(19)),
    ("api-key", "AWS_SECRET_ACCESS_KEY=§", mixed(40)),
    ("secret", "client_secret=§&scope=read", mixed(24)),
    ("token", "GET /a?access_token=§&page=2", hexadecimal(40)),
    ("api-key", "x-api-key: §", hexadecimal(32)),
    ("api-key", "apiKey: '§',", mixed(32)),
    ("password", "sshpass -p '§' scp -p notes host:", "swordfish"),
    ("password", "podman login -u bot -p § quay.example", "swordfish"),
    ("password", "unzip -P § old.zip", "swordfish"),
    ("password", "rabbitmqadmin -u guest -p § list queues", "hunter22"),
    ("password", "anytool -w §", mixed(12)),
    ("password", "http -a bot:§ example.org", "swordfish"),
    ("password", "echo '§' | sudo -S reboot", "swordfish"),
    ("password", "htpasswd -bc users bot §", "swordfish"),
    ("password", "net user bot § /add", "hunter22"),
    ("password", "rabbitmqctl add_user bot '§'", "hunter22"),
    ("password", "rabbitmqctl change_password bot §", "hunter22"),
    ("token", "vault login -method=token §", mixed(24)),
    ("password", "jarsigner -keypass § app.jar", mixed(12)),
    ("password", "openssl rsa -passout pass:§ -in a", "hunter22"),
    ("password", "create user bot identified by §;", "hunter22"),
    ("password", "GRANT ALL ON a.* TO bot IDENTIFIED BY '§'", "swordfish"),
    ("password", "ALTER ROLE bot PASSWORD '§'", "swordfish"),
    ("password", "machine a login b password §", "swordfish"),
    ("password", "smtp.login(sender, '§')", "hunter22"),
    ("password", "props.put('mail.password', '§')", "hunter22"),
    ("password", "builder.withPassword('§')", "swordfish"),
    ("password", "<key>Password</key>\n<string>§</string>", "swordfish"),
    ("password", '<property name="db.password" value="§"/>', "swordfish"),
    ("password", "passphrase: |\n  §\n", "swordfish"),
    ("password", "SMTP_PASSWORD_EU=§", mixed(12)),
    ("password", "pin: §", "48291"),
    ("password", "bot:§@unix(/run/db)/main", "swordfish"),
    ("password", "sqlplus bot/§@db:1521/main", mixed(12)),
    ("token", "new NetworkCredential('bot', '§')", "hunter22"),
    ("token", "setenv DEPLOY_TOKEN §", mixed(20)),
    ("token", "https://§@example.org/a.git", hexadecimal(40)),
    ("token", "https://example.org/a?Expires=9&Signature=§&b=1", mixed(40)),
    ("api-key", "https://example.org/a?q=1&key=§", mixed(24)),
    ("api-key", "MAILER_KEY=§", mixed(24)),
    ("api-key", "Licence key: §", mixed(24)),
    ("authorization", "Proxy-Authorization: Negotiate §", mixed(24)),
    ("cookie", "Cookie: theme=dark; sid=§; lang=en", mixed(12)),
]
ORDINARY = [
    "net user bot /active:yes",
    "add_user should return the new row",
    "docker login registry7x9k2m4p.example.org",
    "the login handleSubmitButton2 is broken",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "session 123e4567-e89b-12d3-a456-426614174000",
    "def login(user: str, password: str, token: Token | None = None):",
    "  password: string;",
    "private_key: Ed25519PrivateKey",
    "client_secret='my-client-secret'",
    "password = request.form['password']",
    "connect(password=password, secret=self.secret)",
    "Password: cfg.Password,",
    "if password == other: pass",
    "PASSWORD=${DB_PASSWORD} TOKEN=$GITHUB_TOKEN",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "API_KEY=your-api-key-here",
    "OPENAI_API_KEY=sk-...",
    '"password": "Enter a password"',
    "postgres://user:password@localhost and postgres://app:${PW}@db",
    "http://localhost:3000/@scope/name and ssh://git@host:22/repo",
    "Authorization: Bearer <token>",
    "max_tokens=4096, next_page_token='CiAKGjBp2Nd9'",
    "task-runner-with-a-very-long-name sk-learn-compatible-estimator-api",
    "OLDPWD=/srv/app PWD=/srv/app2",
    "pass --password to the command",
    "wrap it in `<private>` tags",
    f'if key.startswith("{marker("BEGIN")}"): parse(key)',
    "lone \ud800 surrogate",
    "fn sign(key: &PKeyRef<Private>, secret: u64) -> Vec<u8> {}",
    "val password: Scrypt2Digest",
    "secret = part1 | part2;",
    "const apiKey = sha256Digest;",
    "shadow_pass = 2048",
    "fn open(secret: &[u8], master_key: P256KeyPair) { $password = $this->given; }",
    '<a href="/reset-password">Start over</a> "generate-password": "^1.7.1"',
    "--- PASS: TestFetchV2Twice (0.01s)",
    "password: 'nullable|string|max:64'",
    "psql -U app -p 5432 && mkdir -p build2024 && git log -p 9fceb02d0ae5",
    "docker run -u 1000:1000 -p 8080:80 mariadb -p13306:3306",
    "PASSWORD_MIN_LENGTH=12345 TOKEN_URL=example.org/oauth2 SECRET_NAME=orders-db-2",
    f"cache_key={hexadecimal(32)} public_key={mixed(44)} key: {hexadecimal(32)}",
    "fields = ['user', 'password', 'password2']",
    "the password reset2 page needs a token first",
    "git clone ssh://git@example.org:22/a && pull app:v1@sha256:9f3a",
]


@pytest.mark.parametrize(("kind", "token"), TOKENS, ids=[kind for kind, _ in TOKENS])
@pytest.mark.parametrize("frame", ["§", "日本語 İ (§) end", "line\\n§, next"])
def test_a_token_is_replaced_whole(kind, token, frame):
    assert redact(frame.replace("§", token)) == frame.replace("§", f"[redacted:{kind}]")


@pytest.mark.parametrize(("kind", "frame", "secret"), PLACED, ids=[frame for _, frame, _ in PLACED])
def test_only_the_value_is_replaced(kind, frame, secret):
    assert redact(frame.replace("§", secret)) == frame.replace("§", f"[redacted:{kind}]")


SAMPLES = [token for _, token in TOKENS] + [frame.replace("§", secret) for _, frame, secret in PLACED]


@pytest.mark.parametrize("rule", [*SHAPES, *PLACES], ids=lambda rule: rule.cues[0])
def test_every_pattern_has_a_sample(rule):
    assert any(rule.pattern.search(sample) for sample in SAMPLES)


@pytest.mark.parametrize("text", ORDINARY, ids=ascii)
def test_ordinary_text_survives(text):
    assert redact(text) == text


def test_an_unclosed_private_span_runs_to_the_end():
    assert redact("open <private>shut\nstill shut") == "open [redacted:private]"


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("Key<Private> a <private>b</private> c", "Key<Private> a [redacted:private] c"),
        ("<private>a Key<Private> b</private> c", "[redacted:private] c"),
        ("note<Private>a</Private> b", "note[redacted:private] b"),
        ("note<private>never closed", "note[redacted:private]"),
    ],
)
def test_a_type_argument_opens_no_private_span(text, stored):
    assert redact(text) == stored


def test_json_values_are_judged_by_their_names():
    clean = Chunker(Settings()).clean_json
    kept = {"port": 5432, "max_tokens": 100_000, "secret": True, "password_length": 1024, "passwords": 3}
    assert clean(kept) == kept
    assert clean({"db": {"password": [20240917]}}) == {"db": {"password": ["[redacted:password]"]}}
    assert clean({"name": "DB_PW", "value": 918273})["value"] == "[redacted:password]"


def test_a_provider_names_its_key_inside_an_assignment():
    assert redact("TOKEN=ghp_" + mixed(36)) == "TOKEN=[redacted:github-token]"


def test_own_patterns_leave_markers_alone():
    own = Redactor(Redaction(patterns={"pin": r"PIN (?P<secret>\d+)", "word": "red[a-z]*|x*"})).redact
    assert own("PIN 1234 redwood") == own(own("PIN 1234 redwood")) == "PIN [redacted:pin] [redacted:word]"


def test_redaction_can_be_turned_off():
    assert Redactor(Redaction(enabled=False)).redact(SAMPLES[0]) == SAMPLES[0]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(SAMPLES + ORDINARY), max_size=5), st.sampled_from(["\n", " ", ", "]))
def test_redacting_twice_changes_nothing_more(pieces, joint):
    once = redact(joint.join(pieces))
    assert redact(once) == once


@pytest.mark.parametrize(
    "text", ["sqlplus / as sysdba", "sqlplus mara/$PW@kiln", "ps -u root,mara", "-p 127.0.0.1:5432:5432"]
)
def test_a_user_without_a_password_is_kept(text):
    assert redact(text) == text
