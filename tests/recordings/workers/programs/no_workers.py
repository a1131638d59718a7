"""Gives a job to a Spark master that has no workers."""

from pyspark import SparkConf, SparkContext

with SparkContext("spark://127.0.0.1:17077", conf=SparkConf().set("spark.ui.enabled", "false")) as spark:
    print(spark.parallelize(range(8)).sum())
