"""Secrets that are known by their own shape: provider keys, JWTs and key blocks."""

import re
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Shape:
    """A pattern that is tried only where one of its cues begins. Its group `secret`, or all of it, goes.

    To keep redaction linear, a pattern may fail only after a bounded stretch, or once per run of text.
    """

    kind: str
    cues: tuple[str, ...]
    source: str

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Compiled late, since most are never needed."""
        return re.compile(self.source, re.ASCII)


# A word also begins after an escaped newline, a percent escape or a colour code.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
_ALNUM = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"
_BASE64 = "[A-Za-z0-9+/=]"
_HEX = "[0-9a-f]"
# Tells a key from a hyphenated name, where the prefix is short enough to begin either.
_RANDOM = rf"(?={_URLSAFE}{{0,60}}?(?:[A-Za-z0-9]{{20}}|[A-Z][a-z]?\d|\d[a-z]?[A-Z]))"

_BREAK = r"(?:\s|\\{1,4}[nr])"
_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# What stands between two lines of a key: line breaks, and the quotes or line numbers of a listing.
_KEY_GAP = rf"""(?:{_BREAK}|["',>#|→:+-]|\d{{1,6}}(?!{_BASE64})){{0,60}}+"""
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,200}+"
_KEY_LINE = rf"(?:{_BASE64}|\\/){{16,}}+"
_KEY_BLOCK = (
    rf"-{{4,5}} ?BEGIN {_KEY_LABEL}(?:"
    # Whatever lies between the markers, as long as it is not code that only names them.
    rf"(?=(?:(?!BEGIN )[\s\S]){{0,300}}?{_BASE64}{{16}}|{_BREAK}{{1,9}}[\w+/=]{{4}})"
    rf"(?:(?!-----? ?(?:BEGIN|END) )[^(){{}}]){{1,20000}}+-{{4,5}} ?END {_KEY_LABEL}"
    rf"|(?:{_KEY_GAP}{_KEY_HEADER}){{0,4}}+(?:{_KEY_GAP}{_KEY_LINE})++"
    rf"(?:{_BREAK}{{1,2}}{_BASE64}{{1,15}}+(?![^\n\r\\\"']))?)"
)


def _shape(kind: str, cues: str, pattern: str) -> Shape:
    return Shape(kind, tuple(cues.lower().split()), pattern)


def _key(kind: str, prefixes: str, body: str) -> Shape:
    """A token that begins with one of `prefixes`."""
    prefix = "|".join(map(re.escape, prefixes.split()))
    return _shape(kind, prefixes, f"{_START}(?:{prefix}){body}")


# Where two shapes match the same text, the earlier names it.
SHAPES = (
    Shape("private-key", ("-----begin ", "---- begin "), _KEY_BLOCK),
    _key("private-key", "AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
    _key("private-key", "LS0tLS1CRUdJTi", rf"(?={_BASE64}{{0,16}}(?:BQUklWQVRF|UFJJVkFURS|SSVZBVEU)){_BASE64}{{60,}}"),
    _shape(
        "jwt", "eyJ",
        rf"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%3D)|(?<=%20))eyJ{_URLSAFE}{{8,}}+\.{_URLSAFE}*+(?:\.{_URLSAFE}++){{1,3}}",
    ),
    _key("anthropic-key", "sk-ant-", rf"{_URLSAFE}{{20,}}"),
    _key("openrouter-key", "sk-or-v1-", rf"{_ALNUM}{{32,}}"),
    _key("openai-key", "sk-proj- sk-svcacct- sk-admin-", rf"{_URLSAFE}{{20,}}"),
    _key("api-key", "sk- sk_", rf"(?!live_|test_){_RANDOM}{_URLSAFE}{{20,}}"),
    _key("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", rf"{_ALNUM}{{16,}}"),
    _key("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", rf"{_RANDOM}\w{{20,}}"),
    _key("github-token", "github_pat_", rf"{_RANDOM}\w{{30,}}"),
    _key("gitlab-token", "glpat- gldt- glrt- glptt- glcbt- gloas-", rf"{_URLSAFE}{{20,}}(?:\.\w\w\.\w{{9}})?"),
    _key("aws-key", "AKIA ASIA ABIA ACCA", rf"[A-Z0-9]{{16}}(?!{_ALNUM})"),
    _key("aws-key", "ABSK bedrock-api-key-", rf"{_BASE64}{{60,}}"),
    _key("google-key", "AIza", rf"{_URLSAFE}{{30,}}"),
    _key("google-key", "ya29. GOCSPX- 1//0", rf"(?:\w\.)?{_URLSAFE}{{24,}}"),
    _key("slack-token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xapp-", rf"\d{_URLSAFE}{{10,}}"),
    _shape("webhook", "hooks.slack.com/", r"hooks\.slack\.com/[a-z]{1,12}/(?P<secret>[\w/]{24,})"),
    _shape("webhook", "/api/webhooks/", rf"/api/webhooks/\d{{15,22}}/(?P<secret>{_URLSAFE}{{40,}})"),
    _shape("telegram-token", ":AA", rf"(?<=\d{{8}}):(?P<secret>AA{_URLSAFE}{{32,}})"),
    _key("huggingface-token", "hf_", rf"{_ALNUM}{{30,}}"),
    _key("groq-key", "gsk_", rf"{_ALNUM}{{40,}}"),
    _key("xai-key", "xai-", rf"{_ALNUM}{{40,}}"),
    _key("perplexity-key", "pplx-", rf"{_ALNUM}{{40,}}"),
    _key("replicate-token", "r8_", rf"{_ALNUM}{{35,}}"),
    _key("nvidia-key", "nvapi-", rf"{_URLSAFE}{{40,}}"),
    _key("langsmith-key", "lsv2_pt_ lsv2_sk_", r"\w{32,}"),
    _key("pinecone-key", "pcsk_", r"\w{40,}"),
    _key("tavily-key", "tvly-", rf"{_RANDOM}{_URLSAFE}{{24,}}"),
    _key("npm-token", "npm_", rf"{_ALNUM}{{30,}}"),
    _key("pypi-token", "pypi-AgE", rf"{_URLSAFE}{{30,}}"),
    _key("rubygems-token", "rubygems_", rf"{_HEX}{{48,}}"),
    _key("docker-token", "dckr_pat_ dckr_oat_", rf"{_URLSAFE}{{24,}}"),
    _key("sendgrid-key", "SG.", rf"{_URLSAFE}{{20,24}}\.{_URLSAFE}{{39,}}"),
    _key("shopify-token", "shpat_ shpca_ shppa_ shpss_", rf"{_ALNUM}{{32,}}"),
    _key("square-token", "sq0atp- sq0csp-", rf"{_URLSAFE}{{22,}}"),
    _key("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", rf"{_HEX}{{64,}}"),
    _key("databricks-token", "dapi", rf"{_HEX}{{32,}}"),
    _key("supabase-key", "sbp_ sb_secret_", rf"{_RANDOM}{_URLSAFE}{{30,}}"),
    _key("planetscale-token", "pscale_tkn_ pscale_pw_ pscale_oauth_", rf"{_URLSAFE}{{32,}}"),
    _key("netlify-token", "nfp_", rf"{_ALNUM}{{36,}}"),
    _key("vercel-token", "vcp_ vck_", rf"{_ALNUM}{{40,}}"),
    _key("fly-token", "fm2_", rf"{_BASE64}{{60,}}"),
    _key("heroku-key", "HRKU-", rf"{_URLSAFE}{{36,}}"),
    _key("tailscale-key", "tskey-", rf"{_RANDOM}{_URLSAFE}{{24,}}"),
    _key("vault-token", "hvs. hvb.", rf"{_RANDOM}{_URLSAFE}{{24,}}"),
    _key("doppler-token", "dp.pt. dp.st. dp.sa.", rf"(?:[\w-]{{1,35}}\.)?{_ALNUM}{{40,}}"),
    _key("1password-token", "ops_eyJ", rf"{_BASE64}{{60,}}"),
    _key("pulumi-token", "pul-", rf"{_HEX}{{40,}}"),
    _key("grafana-token", "glsa_ glc_", r"[\w+/=]{32,}"),
    _key("sentry-token", "sntrys_ sntryu_", r"[\w+/=]{40,}"),
    _key("newrelic-key", "NRAK-", "[A-Z0-9]{27,}"),
    _key("atlassian-token", "ATATT3", r"[\w=-]{40,}"),
    _key("linear-key", "lin_api_", rf"{_ALNUM}{{32,}}"),
    _key("notion-token", "ntn_", rf"{_ALNUM}{{40,}}"),
    _key("figma-token", "figd_", rf"{_URLSAFE}{{32,}}"),
    _key("postman-key", "PMAK-", r"[0-9a-f-]{50,}"),
)  # fmt: skip
