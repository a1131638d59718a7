"""Tokenises shards in several processes. The argument picks what goes wrong."""

import json
import multiprocessing
import os
import signal
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor

FAULT = sys.argv[1]


def tokenise(shard):
    if shard == 5 and FAULT == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    record = json.loads('{"text": "a b' if shard == 5 and FAULT in ("truncated", "tolerated") else '{"text": "a b"}')
    return len(record["text"].split())


def in_pool():
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        for shard, tokens in enumerate(pool.imap((lambda shard: 0) if FAULT == "lambda" else tokenise, range(8))):
            print(f"shard {shard}: {tokens} tokens", flush=True)


def in_executor():
    with ProcessPoolExecutor(2) as executor:
        for shard, future in enumerate([executor.submit(tokenise, shard) for shard in range(8)]):
            try:
                print(f"shard {shard}: {future.result()} tokens", flush=True)
            except ValueError:
                traceback.print_exc()
                print(f"skipping shard {shard}", flush=True)


if FAULT == "unguarded":
    child = multiprocessing.get_context("spawn").Process(target=print)
    child.start()
    child.join()
    sys.exit(child.exitcode)

if __name__ == "__main__":
    in_executor() if FAULT in ("killed", "tolerated") else in_pool()
    print("Done.")
