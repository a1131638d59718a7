import os

import pytest
from support.triage_jobs import write

from tracesift import InputError
from tracesift.triage.layout import find_jobs


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *names: write(tmp_path, dict.fromkeys(names, "x\n"))


def names(*paths, **options):
    return [job.name for job in find_jobs(paths, **options)[0]]


def files_of(job):
    below = ([os.path.join(top, name) for top, _, files in os.walk(path) for name in files] for path in job.paths)
    return sorted(
        os.path.normpath(file) for path, files in zip(job.paths, below, strict=True) for file in files or [path]
    )


WANDB = "wandb/run-20260314_{0}/files/output.log wandb/run-20260314_{0}/logs/debug.log"
SWEEP = "multirun/2026-03-14/09-30-00"
TRIAL = f"{SWEEP}/{{0}}/fit.log {SWEEP}/{{0}}/.hydra/config.yaml {SWEEP}/.submitit/4411_{{0}}/4411_{{0}}_0_log.err"
# Each string is one job.
LAYOUTS = {
    "slurm": ["slurm-7.out slurm-7.err", "slurm-8.out"],
    "array": ["logs/slurm-4411_1.out", "logs/slurm-4411_2.out", "logs/fit.4412003.1.log", "logs/fit.4412003.2.log"],
    "array in its folder": ["4411/4411_0.out 4411/4411_0.err", "4411/4411_1.out"],
    "pbs and lsf": ["p.o7 p.e7", "p.o8", "a.log a.out a.err.gz", "b_stdout.txt b_stderr.txt"],
    "a file for each node": ["4411203-gpu07.out 4411203-gpu08.out", "gpu07-fit-4411204.out gpu09-fit-4411204.out"],
    "streams in two folders": ["out/bert.out err/bert.err", "out/gpt.out err/gpt.err"],
    "one name in two folders": ["old/bert.out", "new/bert.out"],
    "one id on two clusters": ["east/slurm-4411.out", "west/slurm-4411.out"],
    "a job's folder beside its output": [
        "slurm-7.out logs/7/attempt_0/output.log logs/7/attempt_1/output.log",
        "slurm-8.out",
    ],
    "a folder named by id": ["job_4411/gpu07.log job_4411/gpu08.log job_4411/stderr", "job_4412/gpu07.log"],
    "rank files": ["a_rank0.log a_rank1.log a.log", "b_rank0.log b_rank1.log"],
    "rank folders": ["a/rank_0/fit.log a/rank_1/fit.log a/launcher.log", "b/workerlog.0 b/workerlog.1"],
    "ranks of another node": ["a/rank8.log a/rank9.log", "b/train.log"],
    "only one job": ["rank0.log rank1.log dmesg.txt"],
    "pods": ["bert/bert-worker-0.log bert/bert-worker-1.log bert/bert-master-0.log", "gpt/train.log"],
    "torchrun": [
        "none_k3j9x0aa/attempt_0/0/stderr.log none_k3j9x0aa/attempt_0/1/stderr.log none_k3j9x0aa/attempt_1/0/stderr.log",
        "4411_ab12cdef/attempt_0/0/stderr.log 4411_zq9xwvut/attempt_0/0/stderr.log",
        "exp/launcher.log exp/none_p0o9i8uu/attempt_0/0/stderr.log",
    ],
    "a file for each host": ["a/gpu07.log a/gpu08.log", "b/gpu0.log", "b/gpu1.log"],
    "a file for each pid": [
        "a/train.log a/nccl.gpu07.51230.log a/nccl.gpu07.51231.log a/py-spy-51230.txt",
        "b/train.log",
    ],
    "stack dumps": ["a/dump1.txt a/dump2.txt", "b/train.log"],
    "ray": [" ".join(f"session_2026-03-14_09-30-00_5_7/logs/{name}" for name in ("raylet.out", "w-1.err", "w-2.err"))],
    "detectron and mmcv": [
        "a/log.txt a/log.txt.rank1",
        "b/20260314_093000.log b/20260314_093000.log.json",
        "b/20260314_094107.log",
    ],
    "rotation": ["a.log a.log.1 a.log.2.gz", "b.log"],
    "hydra": [
        "outputs/2026-03-14/09-30-00/fit.log outputs/2026-03-14/09-30-00/data.log",
        "outputs/2026-03-14/09-41-07/fit.log",
    ],
    "hydra and submitit": [TRIAL.format(number) for number in range(3)],
    "submitit": [
        "4411_0_log.out 4411_0_log.err 4411_1_log.out",
        "4412_0_0_log.out 4412_0_1_log.out",
        "4412_1_0_log.out",
    ],
    "wandb": [WANDB.format("093000-a1b2c3d4"), WANDB.format("094107-e5f6g7h8")],
    "users and days": [
        "u1/2026-03-14/a/train.log u1/2026-03-14/a/eval.log",
        "u1/2026-03-14/b/train.log",
        "u2/bert.log",
    ],
    "a run's folder with its settings": [
        "a/config.yaml a/tokenizer.log a/finetune.log",
        "b/config.yaml b/finetune.log",
    ],
    "a folder of many logs": [f"logs/{model}_{data}.log" for model in ("bert", "gpt") for data in ("news", "wiki")],
    "two unlike logs": ["logs/bert.log", "logs/roberta.log"],
    "reruns": ["logs/nohup.out", "logs/nohup2.out", "more/train.log", "more/train_v2.log"],
    "a dated sweep": ["sweep_20260314_0930/lr_0.1.log", "sweep_20260314_0930/lr_0.2.log"],
    "a matrix's rank": ["x/tt_rank8.log", "x/tt_rank16.log", "x/tt_rank32.log"],
    "numbers that are no ids": [
        "a_seed54321_bs32.log",
        "a_seed54321_bs64.log",
        "260314_gpu07.log",
        "260314_gpu08.log",
        "bert_54329.log",
        "gpt_54329.log",
    ],
}


@pytest.mark.parametrize("jobs", LAYOUTS.values(), ids=LAYOUTS)
def test_jobs_are_found_from_the_layout(here, jobs):
    here(*" ".join(jobs).split())
    assert sorted(map(files_of, find_jobs(["."])[0])) == sorted(sorted(job.split()) for job in jobs)


def test_a_run_folder_joins_the_job_whose_id_it_records(here, tmp_path):
    run = "wandb/run-20260314_093000-a1b2c3d4"
    here("slurm-4411.out", f"{run}/files/output.log", "s/lr=1/fit.log", "s/.submitit/4412_3/4412_3_0_log.err")
    records = {
        f"{run}/files/wandb-metadata.json": '{"slurm": {"job_id": "4411"}}',
        "s/lr=1/.hydra/hydra.yaml": "hydra:\n  job:\n    name: fit\n    id: '4412_3'\n    num: 3\n",
    }
    write(tmp_path, records)
    assert [job.paths for job in find_jobs(["."])[0]] == [("s/lr=1", "s/.submitit/4412_3"), (run, "slurm-4411.out")]


def test_jobs_are_named_and_say_how_they_were_counted(here):
    here(
        "d/a.log", "d/b/rank0.log", "d/b/rank1.log", "d/slurm-1.err", "d/slurm-1.out", "d/c_rank0.log", "d/c_rank1.log"
    )
    assert [(job.name, job.counted_by) for job in find_jobs(["d"])[0]] == [
        ("d/a.log", "file"),
        ("d/b", "ranks"),
        ("d/c_rank0.log and 1 more", "ranks"),
        ("d/slurm-1.{out,err}", "job-id"),
    ]


def test_what_is_no_log_is_listed_once(here):
    here(
        "a.log",
        "submit.sh",
        "plot.png",
        "src/x/net.py",
        "src/fit.py",
        "wandb/debug.log",
        "checkpoint-5/trainer_state.json",
    )
    jobs, skipped = find_jobs(["."])
    assert [job.name for job in jobs] == ["a.log"]
    assert dict(skipped) == {"submit.sh": "code or settings", "plot.png": "data"} | dict.fromkeys(
        ("src", "wandb", "checkpoint-5"), "a folder with no log"
    )


def test_files_that_are_given_are_joined_too(here):
    here("s-1.err", "s-1.out", "s-2.out")
    assert [job.paths for job in find_jobs(["s-1.err", "s-2.out", "s-1.out"])[0]] == [
        ("s-1.out", "s-1.err"),
        ("s-2.out",),
    ]


def test_depth_counts_by_level_and_pairs_only_streams(here):
    here("s-1.err", "s-1.out", "s-3.out.gz", "s-3.err", "p.o7", "p.e7", "p.o8", "s-1.log", "d/bert.log", "d/gpt.log")
    assert names(".", depth=1) == ["d", "p.o8", "p.{o7,e7}", "s-1.log", "s-1.{out,err}", "s-3.{out.gz,err}"]


def test_depth_reaches_job_folders_and_keeps_logs_above_them(here):
    here("d/u1/mon/j1/a.log", "d/u1/mon/j1/b.log", "d/u2/tue/j2.log", "d/u2/stray.log")
    assert names("d", depth=3) == ["d/u1/mon/j1", "d/u2/stray.log", "d/u2/tue/j2.log"]


def test_no_job_counts_twice(here):
    here("d/run/train.log", "elsewhere/b.log")
    os.symlink("run", "d/latest")
    os.symlink(".", "d/loop")
    os.symlink("../elsewhere", "d/one")
    os.symlink("../elsewhere", "d/two")
    assert names("d", "d/", "d", "d/run") == ["d/one/b.log", "d/run"]
    assert ("d/latest", "the same as d/run") in find_jobs(["d"])[1]
    assert names("d", depth=50) == ["d/one/b.log", "d/run/train.log"]


def test_pipes_and_dangling_links_are_listed_and_never_opened(here):
    os.mkfifo("pipe.log")
    os.symlink("gone", "link.log")
    problems = [job.problem for job in find_jobs(["."])[0]]
    assert problems == ["no such file or directory", "it is a pipe, a socket or a device"]


def test_the_report_is_not_its_own_input(here):
    here("a.log", "week.html")
    assert names(".", output="week.html") == ["a.log"]
    with pytest.raises(InputError, match="overwrite"):
        find_jobs(["a.log"], output="a.log")


def test_a_hydra_run_and_its_wandb_run_are_one_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record = "[2026-03-14 09:30:{},120][__main__][INFO] - step 1 loss 2.3\n"
    files = {}
    # The last two are trials that logged alike at one moment, so nothing tells which folders go together.
    for number, second in enumerate((10, 20, 30, 30)):
        files[f"outputs/2026-03-14/09-30-0{number}/.hydra/config.yaml"] = "lr: 1\n"
        files[f"outputs/2026-03-14/09-30-0{number}/fit.log"] = record.format("00") + record.format(second)
        files[f"wandb/run-20260314_09300{number}-a1b2c3d{number}/files/output.log"] = record.format(second)
    write(tmp_path, files)
    assert [job.paths for job in find_jobs(["."])[0] if len(job.paths) > 1] == [
        (f"outputs/2026-03-14/09-30-0{number}", f"wandb/run-20260314_09300{number}-a1b2c3d{number}")
        for number in (0, 1)
    ]
    assert len(names(".")) == 6


def test_a_console_joins_a_hydra_run_only_if_it_holds_that_run_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    logs = [f"[2026-03-14 09:3{number}:00,120][__main__][INFO] - step 1 loss 2.3\n" for number in range(3)]
    files = {"bert.out": f"nohup: ignoring input\n{logs[0]}Killed\n", "loop.out": logs[1] + logs[2]}
    for number, log in enumerate(logs):
        files[f"outputs/2026-03-14/09-3{number}-00/.hydra/config.yaml"] = "lr: 1\n"
        files[f"outputs/2026-03-14/09-3{number}-00/fit.log"] = log
    write(tmp_path, files)
    joined = [job.paths for job in find_jobs(["."])[0] if len(job.paths) > 1]
    assert joined == [("outputs/2026-03-14/09-30-00", "bert.out")]
