"""Runs the cleaner on a text."""

from tracesift.clean import clean_lines
from tracesift.model.log import ANONYMOUS, RawLine

PYTHON_TRACE = """\
Traceback (most recent call last):
  File "/srv/tuner/launch_sweep.py", line 61, in <module>
    run_sweep(settings)
  File "/srv/tuner/sweep/runner.py", line 118, in run_sweep
    score = model(*inputs, **extras)
  File "/srv/venv/lib/python3.11/site-packages/torch/nn/modules/module.py", line 1190, in __call__
    return forward_call(*input, **kwargs)
  File "/srv/tuner/sweep/heads.py", line 27, in forward
    return self.heads[name](pooled)
KeyError: 'sentiment'
"""

LUA_TRACE = """\
luajit: /srv/torch/share/lua/5.1/tuner/batches.lua:44: attempt to index local 'shard' (a nil value)
stack traceback:
\t/srv/torch/share/lua/5.1/tuner/batches.lua:44: in function 'nextBatch'
\t[C]: in function 'xpcall'
\t/srv/torch/share/lua/5.1/tuner/loop.lua:19: in function </srv/torch/share/lua/5.1/tuner/loop.lua:12>
\tsweep.lua:73: in main chunk
\t[C]: at 0x00404b10
"""


def clean(text, *, writer=ANONYMOUS, redact=True):
    raw = [RawLine(number, line) for number, line in enumerate(text.removesuffix("\n").split("\n"), 1)]
    return clean_lines(raw, source="log", writer=writer, first_position=0, redact=redact)


def texts(text, **options):
    return [line.text for line in clean(text, **options)]
