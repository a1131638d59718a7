"""A function of the user's raises under the library that the first argument names."""

import os
import sys


def label(row, *_):
    return {"rate": row}["decay"]


def on_ray_data():
    import ray

    ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=10**8)
    ray.data.range(8).map(label).take_all()


def on_datasets():
    from datasets import Dataset

    Dataset.from_generator(lambda: (label(row) for row in range(8)))


def on_webdataset():
    import webdataset
    from torch.utils.data import DataLoader

    with webdataset.TarWriter("shard.tar") as shard:
        shard.write({"__key__": "wren", "cls": 1})
    list(DataLoader(webdataset.WebDataset("shard.tar", shardshuffle=False).map(label), num_workers=1))


def on_torchdata():
    from torchdata import nodes

    list(nodes.Loader(nodes.ParallelMapper(nodes.IterableWrapper(range(8)), label, 2, method="process")))


def on_litdata():
    import litdata

    litdata.optimize(label, list(range(8)), "chunks", chunk_size=4, num_workers=2)


def on_mmengine():
    from mmengine import Registry

    models = Registry("models")
    models.register_module("Head", module=type("Head", (), {"__init__": label}))
    models.build({"type": "Head"})


def on_ignite():
    from ignite.engine import Engine

    Engine(label).run(range(8))


def on_tenacity():
    import tenacity

    tenacity.retry(stop=tenacity.stop_after_attempt(3))(label)(1)


def on_polars():
    import polars

    polars.LazyFrame({"row": [1, 2]}).select(polars.col("row").map_elements(label, polars.Int64)).collect()


def on_pathos():
    from pathos.pools import ProcessPool

    ProcessPool(2).map(label, range(8))


def on_mpire():
    from mpire import WorkerPool

    with WorkerPool(2) as pool:
        pool.map(label, range(8))


def on_typer():
    import typer

    app = typer.Typer()
    app.command()(lambda: label(1))
    app([])


def on_gin():
    import gin

    gin.configurable("fit")(lambda: label(1))()


def on_submitit():
    import submitit

    submitit.LocalExecutor(os.path.abspath("jobs")).submit(label, 1).result()


def on_asyncio():
    import asyncio

    async def gather():
        async with asyncio.TaskGroup() as group:
            for row in range(3):
                group.create_task(asyncio.to_thread(label, row))

    asyncio.run(gather())


def on_langchain():
    from langchain_core.runnables import RunnableLambda

    RunnableLambda(label).with_retry(stop_after_attempt=2, wait_exponential_jitter=False).batch([1, 2])


def on_pydantic():
    import pydantic

    class Plan(pydantic.BaseModel):
        rate: int = pydantic.Field(default_factory=lambda: label(1))

    Plan()


def on_scipy():
    from scipy.optimize import differential_evolution

    differential_evolution(label, [(0, 1)], workers=2, updating="deferred")


def on_dynamo():
    import torch

    torch.compile(label, backend="eager", fullgraph=True)(torch.ones(1))


if __name__ == "__main__":
    globals()[f"on_{sys.argv[1]}"]()
