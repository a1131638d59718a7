"""Reads a shard from the bucket that the first argument names."""

import sys

import botocore.session

botocore.session.get_session().create_client("s3").get_object(Bucket=sys.argv[1], Key="shards.tar")
