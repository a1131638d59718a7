"""The last step and the stall are true of the log."""

import pytest
from support.job_logs import OOM, bar, diagnose, logged, steps, traceback, verdict

SETTINGS = [
    "Solver {'dt': 0.01, 'inner_steps': 4, 'stop_time': 0.9, 'clip': True}",
    "args: amp=True, batch=8, epochs=90, lr0=0.02",
    "lr=0.002 epochs=90 batch=8",
    "warmup_steps=300 lr=0.002",
    "Namespace(aux_loss=0.5, epoch=90, amp=True, resume=None, debug=False)",
    "Model loaded from runs/last at iter 0, lr 0.002",
]
ROW_HEADER = "   Epoch   GPU_mem   box_loss   cls_loss   Instances   Size\n"


def last(*pieces):
    return diagnose(*pieces, traceback(OOM)).progress.last_step


@pytest.mark.parametrize("line", SETTINGS)
def test_settings_are_no_step(line):
    assert last(line + "\n") is None
    assert last(steps(1, 3), line + "\n") == "epoch 1, step 3"


def test_settings_do_not_show_that_a_process_went_on():
    dumps = (f"Solver {{'batch': {size}, 'stop_time': 0.9, 'clip': True}}\n" for size in (4, 8, 16))
    assert verdict(traceback(OOM, caught=True), *dumps) == ("failed", "cuda-out-of-memory")


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ("loss=3.25 loss_recon_epoch=41.75", None),
        ("Epoch 2/9 train_loss_step: 31.5", "epoch 2 of 9"),
        ("| epoch 4 | ms/batch 15.30 | loss 5.21", "epoch 4"),
        ("step 7 loss 0.5 time per epoch 31.5", "step 7"),
        ("step 7 loss 0.5 best_epoch 2", "step 7"),
        ("Iteration:  25%|##  | 50/200 [00:25<01:15, 2.0it/s]", "step 50 of 200"),
        ("Epoch:  25%|##  | 5/20 [00:25<01:15, 5.0s/it]", "epoch 5 of 20"),
        ("global_step=70 lr=0.002", "step 70"),
        ("total_steps: 4000, reward: 3.5", "step 4000"),
        ("|    total_timesteps      | 4096        |", "step 4096"),
        ("| total_timesteps | 1000000 |", None),
        ("        Learning iteration 12/1500        ", "iteration 12 of 1500"),
        ("Epoch: [2/100]  [  40/1251]  eta: 0:10:00  loss: 0.5", "epoch 2 of 100, step 40 of 1251"),
        ("Epoch [2/9][60/300]  lr: 0.004", "epoch 2 of 9, step 60 of 300"),
        ("===> Epoch[2](600/2500): Loss: 0.3", "epoch 2, step 600 of 2500"),
        ("Train Epoch: 2 [640/60000 (1%)]\tLoss: 0.3", "epoch 2, sample 640 of 60000"),
        ("Epoch 2 (12.5s) loss 0.3", "epoch 2"),
        ("[epoch:  2, iter:  19,000, lr:(1.0e-04,)] loss: 0.3", "epoch 2, iter 19,000"),
        ("step 1,200/5,000 loss 0.3", "step 1,200 of 5,000"),
        ("step:22K smpl:179K ep:311 loss:0.145", "step 22k"),
        ("Round 6, average loss 0.3", "round 6"),
        ("Episode 70 reward: 12.5", "episode 70"),
        ("ep=3 step=120/193 loss=0.3", "ep 3, step 120 of 193"),
        ("it 40/1000 loss 0.3", "it 40 of 1000"),
        ("loss 0.3 at 1.0it/s 1:02", None),
        ("num_episodes=70 lr=0.002", None),
        ("step:19/1770 train_time:2470ms step_avg:130.1ms", "step 19 of 1770"),
        ("global_step=3800, episodic_return=[19.]", "step 3800"),
        ("fps step: 90000 fps total: 70000 epoch: 19/500 frames: 1245184", "epoch 19 of 500"),
        ("48it [00:44,  1.25it/s, loss=0.3]", "step 48"),
        ("[2,  4000] loss: 1.8", "epoch 2, step 4000"),
        ("[2/5][50/782]\tLoss_D: 0.4", "epoch 2, step 50 of 782"),
        ("[7]\tvalidation_0-rmse:0.06", "iteration 7"),
        ("9:\tlearn: 0.18\ttotal: 48.6ms", "iteration 9"),
        ("tick 19    kimg 76.0     time 19m 02s", "tick 19"),
        ("[step=19/7000,epoch=0]", "step 19 of 7000"),
        ("3epoch:train:101-200batch: iter_time=0.001, loss=0.3", "epoch 3, batch 200"),
        ("| step      | 700      |", "step 700"),
        ("outer_iter 6 loss 0.5", "iter 6"),
        ("step 7 loss 0.5 overflow=False", "step 7"),
        ("{'loss': 0.5, 'grad_norm': None, 'epoch': 0.25}", "epoch 0.25"),
        ("Packing train dataset: 100%|####| 640/640 [00:01<00:00, 512.00 examples/s]", None),
    ],
)
def test_only_a_counter_counts(line, label):
    assert last(line + "\n") == label


@pytest.mark.parametrize(
    ("end", "label"),
    [
        ("━━╸─ 30/60 9.5it/s 3.2s<3.1s", "epoch 7 of 90"),
        ("|##  | 30/60 [00:03<00:03, 9.5it/s]", "epoch 7 of 90, step 30 of 60"),
    ],
)
def test_a_row_that_is_a_bars_caption(end, label):
    assert last(ROW_HEADER, f"   7/90   2.5G   1.25   0.75   310   512: 50% {end}\n") == label


def test_a_bar_that_was_left_unfinished_stands_in_for_steps():
    def plain(done, total):
        return f" 40%|##  | {done}/{total} [02:00<03:00, 1.5s/it]\n"

    assert last(plain(79, 200), plain(80, 200)) == "item 80 of 200"
    assert last(plain(80, 200), plain(200, 200)) is None
    assert last("Loading checkpoint shards:", plain(2, 5)) is None
    assert last(steps(1, 3), plain(80, 200)) == "epoch 1, step 3"


def test_a_long_first_step_that_raised_an_error_is_no_stall():
    first = bar((0, "00:00"), (0, "07:00")) + "\n"
    later = bar((0, "00:00"), (10, "00:05"), (20, "00:10"), (20, "07:00")) + "\n"
    assert diagnose(first, traceback(OOM)).progress.stall_seconds is None
    assert diagnose(first, traceback("KeyboardInterrupt")).progress.stall_seconds == 420
    assert diagnose(later, traceback(OOM)).progress.stall_seconds == 410


@pytest.mark.parametrize(
    "line",
    [
        " 30/80 [====>.....] - ETA: 4s - loss: 0.4100",
        " 30/80 ━━━━━━━━━━ 4s 81ms/step - loss: 0.4100",
        "30/80 - 4s - loss: 0.4100 - 4s/epoch - 81ms/step",
    ],
)
def test_keras_names_the_epoch_above_its_bar(line):
    assert last(f"Epoch 2/9\n{line}\nEpoch 3/9\n{line}\n") == "epoch 3 of 9, step 30 of 80"


@pytest.mark.parametrize(
    "layout",
    [
        "Epoch: [0/100]  [ {0}0/1251]  loss: 0.{0}",
        "[01/01 10:0{0}:00 d2.utils.events]:  eta: 1:00:00  iter: {0}9  total_loss: 0.{0}",
        "{0}0it [00:{0}0,  1.00it/s, loss=0.{0}]",
        "[{0}]\ttrain-rmse:0.{0}",
    ],
)
def test_steps_in_any_layout_show_that_a_process_went_on(layout):
    above, below = ("".join(layout.format(count) + "\n" for count in counts) for counts in ((1, 2), (3, 4, 5)))
    assert verdict(above, traceback("KeyError: 'label'", caught=True), below)[0] == "recovered"


def test_bars_over_nothing_are_no_rerun():
    assert verdict(traceback(OOM), "Listing jobs\n0it [00:00, ?it/s]\n" * 3) == ("failed", "cuda-out-of-memory")


@pytest.mark.parametrize(
    ("name", "found"),
    [("reduced_train_loss", True), ("train/CrossEntropyLoss", True), ("TrainLoss", True), ("avg_val_loss", False)],
)
def test_names_of_the_training_loss(name, found):
    log = "".join(f"step {count} lr 0.1 {name}: {'nan' if count > 3 else 0.5}\n" for count in range(1, 9))
    assert (verdict(log)[1] == "non-finite-loss") == found


def undated_bar(start=0, seconds=2, last=60):
    """As the Trainer draws it, with the loss printed beside it."""
    states = (
        f"\r {done // 10}%|#  | {done}/1000 [{done * seconds // 60:02}:{done * seconds % 60:02}<30:00, 2.0s/it]"
        + (f"\n{{'loss': 0.{done}, 'epoch': 0.{done:03}}}\n" if done % 10 == 0 and done else "")
        for done in range(start, last + 1)
    )
    return "".join(states)


BEGINS = "[INFO|trainer.py:2134] 2026-03-14 09:00:00,120 >> ***** Running training *****\n"
TIME_IS_UP = "slurmstepd: error: *** JOB 81 ON gpu01 CANCELLED AT 2026-03-14T{} DUE TO TIME LIMIT ***\n"


def test_a_bars_clock_dates_its_last_step():
    report = diagnose(BEGINS, undated_bar(), TIME_IS_UP.format("15:17:00"))
    assert (report.diagnosis.id, report.progress.stall_seconds) == ("silent-stall", pytest.approx(375 * 60, abs=1))


def test_a_record_beside_a_bar_dates_it_too():
    saves = "[INFO|trainer.py:3503] 2026-03-14 09:01:00,120 >> Saving model checkpoint to out/checkpoint-30\n"
    pieces = undated_bar(last=30), saves, undated_bar(31)
    assert verdict(*pieces, TIME_IS_UP.format("15:17:00")) == ("hung", "silent-stall")
    assert verdict(*pieces, TIME_IS_UP.format("09:02:01")) == ("failed", "slurm-time-limit")


@pytest.mark.parametrize(
    ("pieces", "time"),
    [
        ((BEGINS, undated_bar()), "09:40:00"),
        ((BEGINS, undated_bar()), "17:02:20"),
        ((BEGINS, "Preparing a shard\n" * 30, undated_bar()), "15:17:00"),
        ((BEGINS, undated_bar(), undated_bar()), "15:17:00"),
        ((BEGINS, undated_bar(), "".join(f"Scoring {name}\n" for name in "abcdef")), "15:17:00"),
    ],
    ids=["a first validation", "another time zone", "an unknown start", "a bar for each epoch", "other work"],
)
def test_a_bars_clock_shows_no_stall(pieces, time):
    assert verdict(*pieces, TIME_IS_UP.format(time)) == ("failed", "slurm-time-limit")


def test_a_time_limit_tells_how_long_the_bar_had_to_go():
    whole, one_epoch = (diagnose(undated_bar() * bars, TIME_IS_UP.format("09:02:01")).incidents[0] for bars in (1, 2))
    assert whole.cause.remarks == ("The progress bar had 940 steps to go, and expected that to take 30 min.",)
    assert one_epoch.cause.remarks == ()


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("chat template saved in out/checkpoint-465/chat_template.jinja", "out/checkpoint-465"),
        ("Saved optim to /runs/global_step_20/actor/optim_world_size_8_rank_0.pt", "/runs/global_step_20"),
        ("Saving model checkpoint to out/final", "out/final"),
        ("Finished saving checkpoint (finalized tmp dir) to `/runs/fit/2000`.", "/runs/fit/2000"),
        ("Saving checkpoint at step 200", None),
    ],
)
def test_the_last_checkpoint_is_what_a_job_resumes_from(line, path):
    assert diagnose(steps(1, 3), line + "\n", steps(4, 5), traceback(OOM)).progress.checkpoint == path


def test_a_bar_of_unknown_length_that_closes_late_is_no_stall():
    states = "\r40it [00:40,  1.00it/s]\r41it [00:41,  1.00it/s]\r41it [02:41,  3.90s/it]\n"
    assert (
        diagnose(states, traceback("KeyError: 'label'", caught=True), "Training complete\n").progress.stall_seconds
        is None
    )


def test_an_accuracy_at_rank_1_shows_no_peers():
    scores = "Rank-1  :93.2%\n"
    report = diagnose(logged(1, 6), scores, traceback("KeyError: 'label'"), logged(7, 9, minute=1))
    assert report.diagnosis.outcome == "recovered"


def test_a_librarys_error_without_its_frames_is_not_called_the_jobs_own():
    remarks = diagnose(traceback("kernels.LaunchError: no plan")).incidents[0].cause.remarks
    assert remarks == ("It was raised in a call from the job's own code.",)


def test_a_bar_of_unknown_length_beside_the_steps_counts_none():
    assert last("48it [00:44,  1.25it/s]\n", steps(1, 3), "Scoring: 7it [00:04,  1.25it/s]\n") == "epoch 1, step 3"


def test_a_start_up_below_the_last_step_is_no_silence():
    start_up = "".join(f"2026-03-14 {{0}}:00,120 INFO Loading part {name}\n" for name in "abcdefghijklmnopqrst")
    pieces, limit = (start_up.format("08:59"), logged(1, 9)), TIME_IS_UP.format("15:17:10")
    assert verdict(*pieces, limit) == ("hung", "silent-stall")
    assert verdict(*pieces, start_up.format("15:17"), limit) == ("failed", "slurm-time-limit")
