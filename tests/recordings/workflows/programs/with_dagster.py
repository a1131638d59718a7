from dagster import RetryPolicy, job, multiprocess_executor, op
from fit import FOLDS, RETRIES, fit


def train(fold):
    return op(name=f"train{fold}", retry_policy=RetryPolicy(RETRIES) if RETRIES else None)(lambda: fit(fold))


@job(executor_def=multiprocess_executor.configured({"max_concurrent": 3}))
def folds():
    for fold in FOLDS:
        train(fold)()
