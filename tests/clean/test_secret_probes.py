"""Made-up credentials in the places where jobs print them, through every report format."""

import random
import string

import pytest
from support.cleaning import texts

from tracesift import analyze_text
from tracesift.clean.secrets import redact_text
from tracesift.report import render

RNG = random.Random(14)


def made_up(length, alphabet=string.ascii_letters + string.digits):
    return "".join(RNG.choices(alphabet, k=length))


KEY, LONG, HEX = made_up(32), made_up(52), made_up(40, "0123456789abcdef")
UUID = "-".join(made_up(length, "0123456789abcdef") for length in (8, 4, 4, 4, 12))
AWS = f"{made_up(13)}/{made_up(7)}+{made_up(18)}"
WEAK, SIGNS = "Tr0ub4dor", "p4/s&s$w;0rd!"
POOL = "HTTPSConnectionPool(host='example.org', port=443): Max retries exceeded with url: "

PROBES = {
    KEY: [
        'api_key: str = "@@"',
        "hub_token: Optional[str] = '@@'",
        'token: str | None = field(default="@@")',
        'key = os.getenv("OPENAI_API_KEY", "@@")',
        "os.environ.setdefault('HF_TOKEN', '@@')",
        'os.environ["COMET_KEY"] = "@@"',
        'client = Client(os.environ.get("SERVICE_SECRET") or "@@")',
        "export DEEPINFRA_KEY=@@",
        "ENCRYPTION_KEY: @@",
        "MYKEY=@@",
        "GITHUB_PAT=@@",
        '{"apiKey":"@@","region":"west"}',
        '{\\"client_secret\\": \\"@@\\"}',
        '{"name": "HF_TOKEN", "value": "@@"}',
        "headers={'X-Api-Key': '@@'}",
        "curl -H 'PRIVATE-TOKEN: @@' https://example.org",
        "Cookie: session=@@; theme=dark",
        "wandb_api_key ................................ @@",
        "│ hub_token │ @@ │",
        "Incorrect API key provided: @@. You can find yours in the settings",
        "the token for this workspace is @@",
        "@@ is not a valid API key",
        "logging in with credentials (@@)",
        "HF_TOKEN=${HF_TOKEN:-@@}",
        "ENV API_TOKEN @@",
        "ngrok config add-authtoken @@",
        "huggingface-cli login --token=@@",
        "b'grant=x\\napi_key=@@\\n'",
        "GET /v1?q=api_key%3D@@%26x",
        "Authorization:%20Bearer%20@@",
        "API密钥：@@",
        'client = OpenAI("@@")',
        "AZURE_STORAGE_SAS=@@",
        "using hvs.@@",
        "using SG.aB3dE5fG7hI9jK1lM2nO3p.@@",
        "mc alias set store http://gpu-a:9000 fit @@",
        POOL + "/SCT1234T@@.send",
        POOL + "/v2/data?appid=@@",
        "SecretStr('@@')",
        POOL + "/services/T024BE7LD/B01ABCDEF/@@ (Caused by NewConnectionError)",
        POOL + "/bot7301945521:AAH@@/sendMessage (Caused by NewConnectionError)",
        POOL + "/trigger/done/with/key/@@",
    ],
    LONG: [
        "404 Client Error: Not Found for url: https://discord.com/api/webhooks/1203948571029384756/@@",
        POOL + "/api/webhooks/1203948571029384756/@@ (Caused by ProxyError)",
        "DefaultEndpointsProtocol=https;AccountName=fit;AccountKey=@@==;EndpointSuffix=core",
        '{"auths": {"registry.example.org": {"auth": "@@"}}}',
        "client-key-data: @@",
        *(f"refused {prefix}@@ twice" for prefix in ("gsk_", "xai-", "pplx-", "r8_", "nvapi-", "tvly-dev-", "npm_")),
        *(f"refused {prefix}@@ twice" for prefix in ("sk_live_", "fw_", "tgp_v1_", "pcsk_", "zzq-", "ya29.")),
        *(f"b'sent{gap}hf_@@'" for gap in ("\\n", "\\t", "%20", "%3D", "\\x00")),
        "text=saw%20ghp_@@",
        "'line\\nsk-proj-@@'",
        "'line\\ngsk_@@'",
    ],
    HEX: [
        "['wandb', 'login', '--relogin', '@@']",
        "wandb.login(key='@@', relogin=True)",
        "WANDB_KEY=@@",
        "Ocp-Apim-Subscription-Key: @@",
        "refused dapi@@",
        "refused lsv2_pt_@@",
        "refused sk-or-v1-@@",
        POOL + "/robot/send?access_token=@@",
        POOL + "/webhookb2/a1@b2/IncomingWebhook/@@/c3",
        "https://@@:x-oauth-basic@example.org/fit.git",
    ],
    UUID: [
        "PINECONE_KEY=@@",
        POOL + "/open-apis/bot/v2/hook/@@",
        POOL + "/cgi-bin/webhook/send?key=@@",
        "https://hc-ping.com/@@",
    ],
    AWS: [
        "aws configure set aws_secret_access_key @@",
        "Command '['aws', 'configure', 'set', 'aws_secret_access_key', '@@']' returned non-zero exit status 1.",
        "S3FileSystem(key='fit', secret='@@')",
        "s3://fit:@@@bucket/shard",
        "spark.hadoop.fs.s3a.secret.key @@",
    ],
    WEAK: [
        'password: str = "@@"',
        "os.getenv('DB_PASSWORD', '@@')",
        'parser.add_argument("--password", type=str, default="@@")',
        "DB_PWD=@@",
        "Driver={ODBC Driver 18};UID=fit;PWD=@@;Encrypt=yes",
        "SMTP_PASS=@@",
        "PGPASSWORD=@@ psql -h db",
        "SIGNING_KEY=@@",
        "curl -sS -u fit:@@ https://example.org",
        "curl --user 'fit:@@' https://example.org",
        "Command '['curl', '-u', 'fit:@@', 'https://example.org']' returned non-zero exit status 22.",
        "docker login -u fit -p @@ registry.example.org",
        'run(["docker", "login", "-u", "fit", "-p", "@@"])',
        "echo @@ | docker login -u fit --password-stdin",
        "mysql -u root -p@@ runs",
        "sshpass -p @@ ssh gpu-a",
        "redis-cli -h db -a @@ ping",
        "requests.get(url, auth=('fit', '@@'))",
        'HTTPBasicAuth("fit", "@@")',
        'smtp.login(sender, "@@")',
        "machine example.org login fit password @@",
        "<password>@@</password>",
        "Password for user fit: @@",
        "auth: fit:@@",
        "lftp -u fit,@@ example.org",
        "db.password=@@",
        "password ........................ @@",
    ],
    SIGNS: [
        "postgresql://fit:@@@db.example.org:5432/runs",
        "redis://:@@@db.example.org",
        "https://fit@example.org:@@@proxy.example.org",
        "DB_PASSWORD=@@ python fit.py",
        "fit.py --password @@ --epochs 2",
        "password: @@",
        "{'password': '@@'}",
        "curl -u fit:@@ https://example.org",
    ],
    "plughxyzzyplover": ['db_pass: "@@"', 'SECRET_KEY = "@@"', 'os.environ.get("SECRET", "@@")'],
    "$ecr3t-Pa55": ["PASSWORD=@@", "mongodb://fit:@@@db.example.org", "password='@@'"],
}  # fmt: skip
CASES = [(probe, secret) for secret, probes in PROBES.items() for probe in probes]


def assert_hidden(secret, text):
    assert not any(secret[start : start + 5] in text for start in range(len(secret) - 4)), text


def every_format(log, **options):
    report = analyze_text(log, **options)
    return [render(report, form, verbose=True) for form in ("text", "json", "markdown", "html")]


@pytest.mark.parametrize(("probe", "secret"), CASES, ids=[probe[-40:] for probe, _ in CASES])
def test_no_format_shows_the_secret(probe, secret):
    line = probe.replace("@@", secret, 1)
    assert_hidden(secret, texts(line)[0])
    log = f'{line}\nTraceback (most recent call last):\n  File "fit.py", line 3, in main\n    {line}\nOSError: {line}\n'
    for output in every_format(log):
        assert "redacted" in output
        assert_hidden(secret, output)


@pytest.mark.parametrize(
    "alphabet", [string.ascii_letters + string.digits, "0123456789abcdef", string.ascii_letters + string.digits + "-_"]
)
def test_any_random_key_near_a_word_is_masked(alphabet):
    keys = ["k" + made_up(31, alphabet) for _ in range(300)]
    assert [
        line for line in texts("\n".join(f"bad API key {key} given" for key in keys)) if "[redacted]" not in line
    ] == []


@pytest.mark.parametrize(
    "log",
    [
        f"Your token is:\n    {KEY}\n",
        f"['fit.py',\n '--api-key',\n '{KEY}']\n",
        f"- name: HF_TOKEN\n  value: {KEY}\n",
        f"[rank0]: api_key:\n[rank1]: step 1\n[rank0]:   {KEY}\n",
        f"export API_KEY={KEY}\nValueError: no such user {KEY}\n",
    ],
)
def test_another_line_gives_the_secret_away(log):
    assert_hidden(KEY, "\n".join(texts(log)))


def boxed(*locals_):
    rows = ["/srv/fit.py:4 in send", "", "❱ 4 │   return post(url, k)", ""]
    rows += [f"╭{' locals ':─^72}╮", *(f"│ {row:70} │" for row in locals_), f"╰{'─' * 72}╯"]
    lines = [f"╭{' Traceback (most recent call last) ':─^78}╮", *(f"│ {row:76} │" for row in rows), f"╰{'─' * 78}╯"]
    return "\n".join([*lines, "RuntimeError: refused\n"])


def drawn(name, value):
    return (
        'Traceback (most recent call last):\n\n  File "/srv/fit.py", line 4, in send\n'
        f"    return post(url, {name})\n"
        f"           │    │    └ {value}\n"
        "           │    └ 'https://example.org'\n"
        "           └ <function post at 0x7fb12f59d620>\n\nRuntimeError: refused\n"
    )


@pytest.mark.parametrize(
    ("log", "secret"),
    [
        (boxed(f"  k = '{KEY}'", "url = 'https://example.org'"), KEY),
        (boxed(f"secret = '{LONG}…"), LONG),
        (boxed("headers = {", "│   'Authorization': 'Bearer", f"{HEX}'", "}"), HEX),
        (boxed(f"pw = '{WEAK}'"), WEAK),
        (boxed(f"creds = ('fit', '{WEAK}')"), WEAK),
        (drawn("k", repr(KEY)), KEY),
        (drawn("wandb_key", repr(HEX)), HEX),
        (drawn("password", "'plugh xyzzy'"), "plugh xyzzy"),
        (drawn("auth", f"('fit', '{WEAK}')"), WEAK),
        (drawn("config", f"{{'lr': 1, 'db_password': '{WEAK}'}}"), WEAK),
    ],
    ids=range(10),
)
def test_local_values_are_masked_and_the_trace_still_parses(log, secret):
    assert secret in every_format(log, redact=False)[-1]
    for output in every_format(log):
        assert_hidden(secret, output)
    (stack,) = analyze_text(log).incidents[0].stacks
    assert (stack.exception, stack.frames[-1].function) == ("RuntimeError", "send")


@pytest.mark.parametrize(
    "text",
    [
        "NUM_PASS=2 PASS=1 PWD=/home/user/run OLDPWD=/tmp BYPASS=true SECOND_PASS=refine",
        f"token loaded; commit {HEX}",
        f"API key ok, revision={HEX}, request id: {UUID}",
        f"token saved to /home/user/.cache/huggingface/hub/snapshots/{HEX}/config.json",
        f"cache key {HEX} not found",
        f"checkpoint {HEX} from {UUID}",
        f"image docker://ubuntu:22.04@sha256:{HEX}",
        f"401 for token; chatcmpl-{KEY} req_{KEY}",
        "SSH_KEY=/home/user/.ssh/id_ed25519 TOKEN_FILE=/run/secrets/hub SORT_KEY=timestamp DATASET_KEY=input_ids",
        "Missing key(s) in state_dict: model.layers.31.self_attn.q_proj.weight, key=encoder.layer.11.attention.self.key",
        "Unrecognized key for Qwen2VLForConditionalGeneration and XLMRobertaForTokenClassification",
        "secret sauce: meta-llama/Llama-3.1-405B-Instruct-FP8 at 2031-03-09T07-01-02",
        "frame #3: _ZN3c106detail14torchCheckFailEPKcS2_jRKSs + 0x64 (0x7f3a2b1c4d5e in libc10.so) for key",
        "kernel sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_warpgroupsize1x1x1 per token",
        'File "/srv/mmcv/runner/hooks/optimizer_v2_with_fp16_scaling.py", line 9, in login',
        "columns = ['user', 'password', 'email']",
        "docker run -p 8080:80 fit; docker login -u fit --password-stdin; mkdir -p out",
        "curl -u $USER:$PASSWORD https://example.org:8443/a?to=fit@example.org",
        "username, password = auth",
        "no key in FunctionalTensorWrapper, RendezvousParameters or NVUniversalGemmKernelWrapper",
        "password = getpass.getpass()",
        "api_key: str = os.environ['KEY']",
        "tests: pass=120 fail=0; forward pass: 0.25s; pass@1: 0.4312",
        "hub_token=<HUB_TOKEN>, push_to_hub_token=<PUSH_TO_HUB_TOKEN>, api_key=${API_KEY}, secret='***'",
    ],
)
def test_hashes_paths_and_counts_stay_readable(text):
    assert texts(text) == [text]


def test_a_password_in_a_query_may_hold_an_ampersand():
    masked = redact_text("GET https://db.example.com/x?user=me&password=Tr0ub&4dor9x&ssl=1")
    assert masked == "GET https://db.example.com/x?user=me&password=[redacted]&ssl=1"
