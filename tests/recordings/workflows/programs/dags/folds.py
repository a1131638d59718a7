from pathlib import Path

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG("folds", schedule=None):
    for fold in range(3):
        BashOperator(task_id=f"train{fold}", bash_command=f"python fit.py {fold}", cwd=str(Path(__file__).parents[1]))
