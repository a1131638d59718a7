import pytest
from support.cleaning import PYTHON_TRACE, clean, texts
from support.rewrites import REWRITES, prefixed

# Put together here so that no scanner takes them for leaks.
RANDOM = "q7Zr2Lk9" * 5
HEX = "3fa9" * 10


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("using {} now", "hf_" + RANDOM[:34]),
        ("using {} now", "ghp_" + RANDOM[:36]),
        ("using {}.", f"ghs_4412_{RANDOM}.{RANDOM}-x.{RANDOM}_y"),
        ("using {} now", "github_pat_" + RANDOM),
        ("using {} now", "AKIA" + "Q7ZR" * 4),
        ("using {} now", "sk-proj-" + RANDOM),
        ("using {} now", "sk-ant-api03-" + RANDOM),
        ("+ wandb login {}", HEX),
        ("wandb.login(key='{}')", HEX),
        ("WANDB_API_KEY={} python fit.py", HEX),
        ("aws_secret_access_key = {}", "q7Zr/2Lk+9" * 4),
        ("Authorization: Bearer {}", RANDOM),
        ("{{'Authorization': 'Basic {}'}}", "dXNlcjpwYXNz"),
        ("postgres://fit:{}@db.example.org/runs", "p@ss-word"),
        ("https://{}@example.org/repo.git", HEX),
        ("https://example.org/a?X-Amz-Signature={}&x=1", HEX),
        ("export TOKEN={}", "opensesame"),
        ("fit.py --api-key {} --epochs 2", "opensesame"),
        ("['fit.py', '--hub_token', '{}']", "opensesame"),
        ('{{"user": "fit", "password": "{}"}}', "open sesame"),
        ("Namespace(lr=1, auth_token='{}')", RANDOM),
        ("connect(password={})", "hunter2"),
        ("password: {}", "hunter2"),
        ("#1 : db.password={}", "hunter2secret"),
        ("python fit.py db.password={} lr=1", "top_secret"),
        ("connect(password={})", "hunter2secret"),
    ],
)
def test_secrets_are_masked(template, secret):
    assert texts(template.format(secret)) == [template.format("[redacted]")]
    assert texts(template.format(secret), redact=False) == [template.format(secret)]


@pytest.mark.parametrize(
    "text",
    [
        f"wandb: git commit {HEX}",
        "tokenizer=gpt2-large max_tokens=5 pad_token='<pad>' eos_token=end2text9",
        "token = get_token()",
        "token = b64encode(pair).decode()",
        "user, password = proxy_login",
        "def connect(host, password=None):",
        "login(token=args.hf_token, password=password)",
        "api_key = os.environ['OPENAI_API_KEY']",
        "HF_TOKEN=$HF_TOKEN hub_token=<HUB_TOKEN> token=None",
        "time per token: 12.5ms, forward_pass=12345678",
        "SyntaxError: invalid token: unexpected",
        "KeyError: 'token'",
        "ValueError: password: required",
        "hf_hub_download(repo) on task-0123456789abcdef0123456789",
        "tcp://gpu-b:29500 git@example.org:fit.git https://example.org:8080/@fit",
        "Bearer authentication failed",
    ],
)
def test_innocent_text_stays(text):
    assert texts(text) == [text]


def test_a_private_key_is_masked_under_a_prefix():
    begin, end = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
    log = prefixed("[rank0]: ")("\n".join([begin, RANDOM, "q7==", end, HEX]))
    assert texts(log) == [begin, "[redacted]", "[redacted]", end, HEX]
    assert texts(f"key: {begin}\\n{RANDOM}\\n{end}") == [f"key: {begin}[redacted]{end}"]


@pytest.mark.parametrize(
    "form", ["cri-fragments", "docker-json-partial", "wrapped-at-60", "colours", "backslash-escapes"]
)
def test_a_secret_in_pieces_is_masked(form):
    log = PYTHON_TRACE + f"OSError: the hub at example.org refused hf_{RANDOM[:34]} twice\n"
    assert texts(REWRITES[form](log))[-1] == "OSError: the hub at example.org refused [redacted] twice"


def test_a_secret_does_not_reach_a_writers_name():
    (line,) = clean(f"(hf_{RANDOM[:34]} pid=3) hello")
    assert RANDOM[:8] not in repr(line)
