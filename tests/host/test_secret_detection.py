"""What counts as a secret, and what redaction leaves alone."""

import json

import pytest

from playground.host.secret_detection import find_secrets
from playground.host.secrets import REMOVED, redact_credentials, redact_json, remember, replace_argument_secrets, scrub
from playground.tools.mcp_secrets import expand_secrets, hide_secrets

GITHUB_TOKEN = "ghp_" + "a1B2" * 9
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhZGEifQ.c2lnbmF0dXJlLW9mLWEtdGVzdA"


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("PARTITION_KEY", "customer_id", []),
        ("PARTITION_KEY", "550e8400-e29b-41d4-a716-446655440000", []),
        ("ORDER_KEY", "order_id_2024", []),
        ("REPORT_KEY", "reports/2024/q1.csv", []),
        ("DEFAULT_CUSTOMER_ID", "507f1f77bcf86cd799439011", []),
        ("SECRET_NAME", "prod/database", []),
        ("API_KEY_HEADER", "X-Shop-Auth", []),
        ("MAX_TOKENS", "100000", []),
        ("TOKEN_URL", "https://auth.test/oauth2/token", []),
        ("GOOGLE_APPLICATION_CREDENTIALS", "service-account.json", []),
        ("PWD", "/no/such/directory", []),
        ("SHEET_URL", "https://sheets.test/d/1BxiMVs0XRA5nFMdKvBdBZjg", []),
        ("SESSION_COOKIE", "shop_session", []),
        ("STOP_TOKEN", "END_OF_ANSWER", []),
        ("DB_SECRET", "prod/orders-db", []),
        ("API_TOKEN", "${SHOP_TOKEN}", []),
        ("DB_PASSWORD", "$uperS3cretValue99", ["$uperS3cretValue99"]),
        ("DB_PASSWORD_PROD", "correcthorse", ["correcthorse"]),
        ("DBPASS", "tr0ub4dor", ["tr0ub4dor"]),
        ("DB_PW", "tr0ub4dor", ["tr0ub4dor"]),
        ("API_KEYS", "9f8e7d6c5b4a3210,1a2b3c4d5e6f7a8b", ["9f8e7d6c5b4a3210", "1a2b3c4d5e6f7a8b"]),
        ("STORAGE", "AccountName=shop;AccountKey=Xq7Lm2Vb9Rt4Kz8Wc3==", ["Xq7Lm2Vb9Rt4Kz8Wc3=="]),
        ("config", '{"apiKey":"k9Qw7","region":"north"}', ["k9Qw7"]),
        ("DATABASE_URL", "postgres://ada:p@ss-W0rd@db.test/shop", ["p@ss-W0rd"]),
        ("DB_PASSWORD", "correcthorsebattery", ["correcthorsebattery"]),
        ("PGPASSWORD", "hunter2", ["hunter2"]),
        ("WEATHER_API_KEY", "wk-short-1", ["wk-short-1"]),
        ("WEATHER_KEY", "9f8e7d6c5b4a3210", ["9f8e7d6c5b4a3210"]),
        ("GITHUB", GITHUB_TOKEN, [GITHUB_TOKEN]),
        ("Authorization", "Bearer abc.def", ["abc.def"]),
        ("DATABASE_URL", "postgres://ada:swordfish@db.test/shop", ["swordfish"]),
        ("FEED", "https://feed.test/v1?api_key=abc123&city=Oslo", ["abc123"]),
        ("SLACK_WEBHOOK", "https://hooks.test/services/Xq7Lm2Vb9Rt4Kz8Wc3", ["Xq7Lm2Vb9Rt4Kz8Wc3"]),
    ],
)
def test_a_variable_is_judged_by_its_name_and_its_value(name, value, expected):
    assert [value[span.start : span.end] for span in find_secrets(name, value)] == expected


@pytest.mark.parametrize(
    "token",
    [
        GITHUB_TOKEN,
        "sk-proj-" + "Ab3dE6gH" * 4,
        "xoxb-1234567890-" + "aB3" * 8,
        "AKIA" + "Q7" * 8,
        "hf_" + "xY" * 17,
        JWT,
    ],
)
def test_a_token_is_recognised_by_its_format(token):
    assert json.loads(scrub(json.dumps(f"Use\n{token}."))) == f"Use\n{REMOVED}."


@pytest.mark.parametrize(
    "text", ["risk-assessment-for-the-year-2024", "sk-learn-tutorial-part-2-of-10", "AB/AIza" + "x1Y2z" * 7 + "+="]
)
def test_ordinary_text_and_base64_are_unchanged(text):
    assert scrub(text) == text


def test_a_token_in_a_url_path_is_redacted():
    assert scrub(f"https://a.test/{GITHUB_TOKEN}/x") == f"https://a.test/{REMOVED}/x"


def test_a_secret_is_not_found_inside_an_identifier_or_across_a_json_escape():
    remember("shop_secret_word")
    remember("nightowl-2024")
    assert scrub("list_shop_secret_words, shop_secret_word") == f"list_shop_secret_words, {REMOVED}"
    assert redact_json(["a\nightowl-2024", "a\\nightowl-2024"]) == ["a\nightowl-2024", f"a\\{REMOVED}"]


def test_a_session_token_stays_in_a_result_for_the_next_call():
    assert redact_credentials(JWT) == JWT


def test_a_short_password_is_redacted_only_where_it_stands_as_one():
    remember("sunshine")
    remember("4821")
    assert scrub("Oslo has sunshine, at 4821 m.") == "Oslo has sunshine, at 4821 m."
    assert scrub("password 'sunshine' failed for db://ada:sunshine@host").count(REMOVED) == 2
    assert scrub("PIN 4821 is wrong") == f"PIN {REMOVED} is wrong"
    assert json.loads(scrub('{"tokens": 4821, "token_counts": [4821, 4821]}'))["tokens"] == 4821


def test_a_secret_is_redacted_when_it_is_percent_encoded_or_cut_off():
    remember("p@ss/word-of-the-day")
    assert scrub("GET /?k=p%40ss%2Fword-of-the-day, p@ss/word-o…") == f"GET /?k={REMOVED}, {REMOVED}…"


def test_only_the_secrets_of_a_command_line_are_replaced():
    arguments = [
        "app.py",
        "--password",
        "x",
        "--sort-key",
        "created_at",
        "--auth",
        "oauth",
        "TOKEN=t0",
        "-H",
        "Cookie: a=b",
    ]
    expected = [*arguments[:2], REMOVED, *arguments[3:7], f"TOKEN={REMOVED}", "-H", f"Cookie: {REMOVED}"]
    assert list(replace_argument_secrets(arguments)) == expected


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("https://mcp.shop.test/s/Xq7Lm2Vb9Rt4Kz8Wc3/mcp", "https://mcp.shop.test/s/${env:MCP_SHOP_TEST_TOKEN}/mcp"),
        ("https://a.test/mcp?api_key=k1&team=red", "https://a.test/mcp?api_key=${env:MCP_A_TEST_API_KEY}&team=red"),
        ("env SHOP_TOKEN=t0k python server.py", "env SHOP_TOKEN=${env:SHOP_TOKEN} python server.py"),
        ("npx -y shop-mcp --api-key k2", "npx -y shop-mcp --api-key ${env:MCP_SHOP_MCP_API_KEY}"),
        ("python srv.py 550e8400-e29b-41d4-a716-446655440000 https://a.test/d/Xq7Lm2Vb9Rt4Kz8Wc3",) * 2,
        ("python  'my server.py' --region north", "python  'my server.py' --region north"),
    ],
)
def test_an_mcp_target_refers_to_its_secrets_by_variable(target, expected):
    assert hide_secrets(target) == hide_secrets(expected) == expected
    assert expand_secrets(expected, {}) == target


def test_two_servers_do_not_share_a_variable():
    targets = [f"env TOKEN={token} server" for token in ("first", "second")]
    assert [expand_secrets(hidden, {}) for hidden in [*map(hide_secrets, targets)]] == targets
