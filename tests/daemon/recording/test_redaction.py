import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallboy.settings import Redaction
from tallboy_daemon.recording.redaction import Redactor
from tallboy_daemon.recording.secret_shapes import SHAPES
from tallboy_daemon.recording.secret_values import PLACES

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
]
ORDINARY = [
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
