"""Rewrites a clean log in each form in which people have one.

A rewrite takes a log's text and gives the text of the other form. REWRITES holds them all by name; the smaller tables
say what a form preserves.
"""

import html
import json
import re
import textwrap


def _lines(text):
    return text.removesuffix("\n").split("\n")


def _each(change):
    """Rewrites line by line. `change` takes the line and its index."""
    return lambda text: "".join(change(line, index) + "\n" for index, line in enumerate(_lines(text)))


def _clock(index):
    return f"07:{index // 180 % 60:02}:{index // 3 % 60:02}"


def prefixed(template):
    """Before every line, and after no CR, as collectors do. The template may hold {clock} and {n}."""
    return _each(lambda line, index: template.format(clock=_clock(index), n=100 + index) + line)


def _chain(*rewrites):
    def rewrite(text):
        for step in rewrites:
            text = step(text)
        return text

    return rewrite


def _cri(size):
    def change(line, index):
        pieces = [line[start : start + size] for start in range(0, len(line), size)] or [""]
        tags = ["P"] * (len(pieces) - 1) + ["F"]
        stamp = f"2031-03-09T{_clock(index)}.120394857Z"
        return "\n".join(f"{stamp} stderr {tag} {piece}" for tag, piece in zip(tags, pieces, strict=True))

    return _each(change)


def _docker(size):
    def change(line, index):
        line += "\n"
        time = f"2031-03-09T{_clock(index)}.5Z"
        pieces = (line[start : start + size] for start in range(0, len(line), size))
        return "\n".join(json.dumps({"log": piece, "stream": "stderr", "time": time}) for piece in pieces)

    return _each(change)


def _coloured(escape):
    return _each(lambda line, _: f"{escape}[1;31m{line[:9]}{escape}[0m{line[9:]}")


def _wrapped(width):
    def change(line, _):
        return "\n".join(line[start : start + width] for start in range(0, len(line), width))

    return _each(change)


def _word_wrapped_frame(line, _):
    if not line.startswith('  File "'):
        return line
    return "\n".join(textwrap.wrap(line, 48, break_long_words=False, break_on_hyphens=False))


def _rendered_frame(line, _):
    return re.sub(r"__([a-z]+)__", r"**\1**", line).replace("<module>", "") if line.startswith('  File "') else line


def _bold_error(line, _):
    return f"**{line}**" if re.fullmatch(r"[\w.]+Error: [^*]*[^*\s/(]", line) else line


def _flatten_traces(text):
    """A traceback from its header to its exception, or a Lua one with its frames, on one line."""
    trace = r"(?m)^Traceback \(most recent call last\):\n(?:  .*\n)+\w.*|^stack traceback:(?:\n\t.*)+"
    return re.sub(trace, lambda match: " ".join(line.strip() for line in match[0].split("\n")), text)


def _among_prose(rewrite):
    return lambda text: f"My run stops as follows:\n\n{rewrite(text)}\nWhat should I try next?\n"


PREFIXES = {
    "torchrun-tee": prefixed("[default0]:"),
    "srun": prefixed(" 0: "),
    "srun-heterogeneous": prefixed("P1 00: "),
    "openmpi-4": prefixed("[1,0]<stderr>:"),
    "openmpi-5": prefixed("[1,0]<stderr>: "),
    "openmpi-5-detailed": prefixed("[Sun Mar 09 {clock} 2031][1,0][gpu-a3:7712]<stderr>: "),
    "sagemaker": prefixed("[1,mpirank:0,algo-1]<stderr>:"),
    "pdsh": prefixed("gpu-a3: "),
    "pdsh-address": prefixed("192.0.2.17: "),
    "ray": prefixed("\x1b[36m(RayTrainWorker pid=7712, ip=192.0.2.17)\x1b[0m "),
    "vllm": prefixed("(EngineCore_DP0 pid=7712) ERROR 03-09 {clock} [core.py:708] "),
    "compose": prefixed("trainer-1  | "),
    "compose-timestamps": prefixed("trainer-1  | 2031-03-09T{clock}.120394857Z "),
    "kubectl": prefixed("[pod/tuner-worker-0/pytorch] "),
    "cri": _cri(16_384),
    "cri-fragments": _cri(37),
    "github-actions": prefixed("2031-03-09T{clock}.1203948Z "),
    "github-cli": prefixed("train\tRun the smoke test\t2031-03-09T{clock}.1203948Z "),
    "journald": prefixed("Mar 09 {clock} gpu-a3 python[7712]: "),
    "syslog": prefixed("2031-03-09T{clock}.120394+01:00 gpu-a3 tuner[7712]: "),
    "timestamp": prefixed("[2031-03-09 {clock}] "),
    "logging": prefixed("2031-03-09 {clock},120 - tuner.stderr - ERROR - "),
    "glog": prefixed("E0309 {clock}.120000 7712 tuner/relay.py:88] "),
    "nested-srun-tee": prefixed("0: [default0]:"),
    "nested-kubectl-time-mpi": prefixed("[pod/tuner-launcher/mpi] 2031-03-09T{clock}.1Z [1,0]<stderr>:"),
    "nested-time-pdsh-ray": prefixed("2031-03-09 {clock} gpu-a3: (Trainer pid=7712) "),
    "unknown": prefixed("<<tuner/shard-a>> "),
    "unknown-with-counter": prefixed("seq={n} {clock} unit:tuner ~ "),
    "unknown-round-known": prefixed("{{site west}} 2031-03-09 {clock} [default0]:"),
}

TERMINALS = {
    "colours": _coloured("\x1b"),
    "colours-without-escape": _coloured(""),
    "colours-caret": _coloured("^["),
    "colours-picture": _coloured("␛"),
    "colours-octal": _chain(_coloured("#033"), lambda text: text.replace("\t", "#011").replace("\r", "#015")),
    "window-titles": _each(lambda line, _: f"\x1b]0;tuner\x07{line}\x1b[K"),
    "doubled-cr": _each(lambda line, _: line + "\r\r"),
    "nuls": _each(lambda line, index: "\0" * (index % 7 == 3) + line),
}

PACKED = {
    "docker-json": _docker(16_384),
    "docker-json-partial": _docker(29),
    "json-line-by-line": _each(lambda line, index: json.dumps({"time": _clock(index), "message": line})),
    "json-one-record": lambda text: json.dumps({"level": "ERROR", "message": "", "exc_info": text}) + "\n",
    "json-under-cri": _chain(_each(lambda line, _: json.dumps({"msg": line})), _cri(61)),
    "escaped-repr": lambda text: f"{text!r}\n",
    "escaped-bytes": lambda text: f"{text.encode()!r}\n",
    "escaped-json": lambda text: f'  "output": {json.dumps(text)},\n',
    "escaped-twice": lambda text: f"{json.dumps(json.dumps(text))}\n",
}

PASTES = {
    "fence": _among_prose(lambda text: f"```python\n{text}```\n"),
    "tilde-fence": _among_prose(lambda text: f"~~~\n{text}~~~\n"),
    "fence-on-the-same-line": lambda text: f"```{text.rstrip()}```\n",
    "backticks": lambda text: f"`{text.rstrip()}`\n",
    "details": lambda text: f"<details><summary>Log</summary>\n<pre>\n{html.escape(text)}</pre>\n</details>\n",
    "line-break-tags": lambda text: html.escape(text).replace("\n", "<br>") + "\n",
    "quoted": _among_prose(prefixed("> ")),
    "quoted-twice": prefixed("> > "),
    "quoted-fence": _chain(lambda text: f"```\n{text}```\n", prefixed("> ")),
    "table": _each(lambda line, _: f"| {line} | |"),
    "indented": prefixed("    "),
    "indented-among-prose": _among_prose(prefixed("    ")),
    "cat-n": _each(lambda line, index: f"{index + 1:6}\t{line}"),
    "grep-n": _each(lambda line, index: f"{index + 412}:{line}"),
    "double-spaced": _each(lambda line, _: line + "\n"),
    "entities": html.escape,
    "non-breaking-spaces": lambda text: text.replace("  ", "\xa0\xa0"),
    "smart-quotes": lambda text: re.sub(r'File "([^"\n]*)"', r"File “\1”", text),
    "backslash-escapes": lambda text: re.sub(r"([\\_*<>\[\]])", r"\\\1", text),
    "bold-error": _each(_bold_error),
    "rendered-markdown": _each(_rendered_frame),
    "word-wrapped": _each(_word_wrapped_frame),
}

# These forms lose something that cannot always be told again: indentation, or whether a full line ran on.
LOSSY = {
    "flattened": _flatten_traces,
    "wrapped-at-60": _wrapped(60),
    "wrapped-at-80": _wrapped(80),
}

REWRITES = PREFIXES | TERMINALS | PACKED | PASTES | LOSSY
