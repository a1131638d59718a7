"""Prepares a data set in partitions, on Spark or Dask."""

import os
import signal
import sys
import threading
import time


def clean(row, fault):
    if row == 5:
        if fault == "raises":
            return {"text": 1}["label"]
        if fault == "missing_module":
            import sentencepiece_fast  # noqa: F401
        if fault.startswith("SIG"):
            os.kill(os.getpid(), getattr(signal, fault))
        if fault == "worker_memory":
            held = b"x" * 2**29
            time.sleep(20)
            return len(held)
    return row


def on_spark(fault):
    from pyspark.sql import SparkSession, functions

    builder = SparkSession.builder.master("local[2,2]").config("spark.ui.enabled", "false")
    spark = builder.config("spark.driver.memory", "500m").config("spark.driver.maxResultSize", "1m").getOrCreate()
    table = spark.range(0, 8, 1, 4)
    if fault == "column":
        table.select("label")
    elif fault == "path":
        spark.read.parquet("shards")
    elif fault == "exists":
        table.write.parquet(".")
    elif fault == "heap":
        spark.range(10**9).agg(functions.collect_list("id")).show()
    elif fault == "result":
        spark.range(10**6).select(functions.rand()).collect()
    elif fault == "cast":
        table.select(functions.lit("n/a").cast("int")).show()
    elif fault == "pickle":
        lock = threading.Lock()
        table.rdd.map(lambda row: lock.locked()).collect()
    elif fault == "context":
        table.rdd.map(lambda row: spark.range(3).count()).collect()
    elif fault == "jvm_killed":
        spark.sparkContext._gateway.proc.kill()
        table.count()
    elif fault == "rdd":
        table.rdd.map(lambda row: clean(row.id, "raises")).collect()
    table.select(functions.udf(lambda row: clean(row, fault), "long")("id")).show()
    spark.stop()


def on_dask(fault):
    from distributed import Client

    with Client(
        n_workers=2, threads_per_worker=1, memory_limit="400MB", dashboard_address=None, host="127.0.0.1"
    ) as client:
        print(client.gather(client.map(clean, range(8), fault=fault)))


if __name__ == "__main__":
    {"spark": on_spark, "dask": on_dask}[sys.argv[1]](sys.argv[2])
