"""One task waits for a lock forever, or all of them compute."""

import sys
import threading
import time

library, fault = sys.argv[1:]
rows = list(range(8 if fault == "lock" else 400))


def read_shard(row):
    if row == 5 and fault == "lock":
        lock = threading.Lock()
        with lock:
            lock.acquire()
    end = time.monotonic() + (fault == "busy")
    while time.monotonic() < end:
        sum(range(9999))
    return row


if __name__ == "__main__" and library == "dask":
    from distributed import Client

    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as client:
        print("ready", flush=True)
        client.gather(client.map(read_shard, rows[:40]))
elif __name__ == "__main__" and library == "spark":
    from pyspark import SparkConf, SparkContext

    with SparkContext("local[2]", conf=SparkConf().set("spark.ui.enabled", "false")) as spark:
        print("ready", flush=True)
        spark.parallelize(rows, 4).map(read_shard).collect()
elif library == "datasets":
    from datasets import Dataset

    print("ready", flush=True)
    Dataset.from_dict({"row": rows}).map(lambda one: {"size": read_shard(one["row"])}, num_proc=2)
