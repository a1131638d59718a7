"""The root line is found, whether or not a signature knows it."""

import pytest
from support.job_logs import LIB, OOM, ROOT, bar, diagnose, frames, steps, torchrun, traceback, verdict

import tracesift


def lead(*pieces):
    report = diagnose(*pieces)
    assert report.diagnosis.outcome == "failed"
    return report.incidents[report.diagnosis.incident].cause


def shown(cause):
    return " ".join([cause.message, *(line.text for line in cause.evidence[:5])])


@pytest.mark.parametrize(
    "line",
    [
        "2026-03-14 09:30:00,100 - fit - ERROR - the plan is stale",
        "2026-03-14 09:30:00.100 | CRITICAL | fit:main:12 - the plan is stale",
        "[2026-03-14 09:30:00,100][fit][ERROR] - the plan is stale",
        "ERROR:root:the plan is stale",
        "CRITICAL:fit:the plan is stale",
        "[ERROR] the plan is stale",
        "FATAL: the plan is stale",
        "FATAL ERROR: the plan is stale",
        "Fatal error:\nthe plan is stale",
        "❌ Training failed: the plan is stale",
        "An unexpected error occurred: the plan is stale",
        "Error in training loop: the plan is stale",
        "Failed to load the model: the plan is stale",
        "Cannot go on, the plan is stale. Exiting.",
        "E0314 09:30:00.100000 140 fit.py:12] the plan is stale",
        "F0314 09:30:00.100000 140 plan.cc:12] Check failed: the plan is stale",
        "03/14/2026 09:30:00 - ERROR - __main__ - the plan is stale",
        '{"level": "error", "time": "2026-03-14T09:30:00Z", "msg": "the plan is stale"}',
        'time="2026-03-14T09:30:00Z" level=fatal msg="the plan is stale"',
        "src/cache.cpp:90: GGML_ASSERT(the plan is stale) failed",
        "UnfilteredStackTrace: jaxlib.XlaRuntimeError: the plan is stale",
        "LLVM ERROR: the plan is stale",
        "python: plan.cc:41: void load(): Assertion `the plan is stale' failed.",
        "thread 'main' panicked at src/plan.rs:7:5:\nthe plan is stale\nnote: run with `RUST_BACKTRACE=1` environment variable to display a backtrace",
        "thread '<unnamed>' panicked at 'the plan is stale', src/plan.rs:7:5",
        "panic: the plan is stale\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:9 +0x1d\nexit status 2",
        "srun: error: the plan is stale",
        "fit.py: error: the plan is stale",
        "run.sh: line 7: the plan is stale",
        "the plan is stale\n\nSet the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.",
        "terminate called after throwing an instance of 'plan::Stale'\n  what():  the plan is stale\nAborted (core dumped)",
        "the plan is stale\nAborted (core dumped)",
        "ERROR: the plan is stale\nSegmentation fault (core dumped)",
        "planner.errors.StalePlan: the plan is stale",
        "StalePlanError: the plan is stale",
        "raise StalePlanError: the plan is stale",
        "> StalePlanError: the plan is stale",
        '"StalePlanError: the plan is stale"',
        bar((3, "00:01")) + "StalePlanError: the plan is stale",
        "ERROR: the plan is stale\n" + torchrun([1, -15], 0),
        "ERROR: the plan is stale\nsrun: error: gpu01: task 0: Exited with exit code 1",
    ],
)
@pytest.mark.parametrize("before", [steps(1, 5), steps(1, 9000)], ids=["small", "big"])
def test_the_last_words_lead(before, line):
    assert "the plan is stale" in shown(lead(before, line + "\n"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [("EXIT_CODE=1", None), ("Training FAILED (exit 1)", None), ("❌ 训练失败", None), ("rc=137", "process-killed")],
)
def test_a_shell_scripts_word_on_its_program(line, cause):
    assert verdict(steps(1, 20), line + "\n") == ("failed", cause)
    assert verdict(steps(1, 20), "EXIT_CODE=0\n")[0] == "no-failure-found"


@pytest.mark.parametrize("word", ["Getötet", "Processus arrêté", "Убито", "已杀死", "強制終了", "Terminado (killed)"])
@pytest.mark.parametrize("layout", ["{}", "run.sh: Zeile 4:  4121 {}   python fit.py"])
def test_killed_in_the_shells_other_languages(word, layout):
    assert verdict(steps(1, 3), layout.format(word) + "\n") == ("failed", "process-killed")


@pytest.mark.parametrize(
    "log",
    [
        "ERROR:root:could not reach the dashboard\n" + steps(1, 5),
        steps(1, 5) + "Training complete\nERROR:root:could not remove the scratch folder\n",
        steps(1, 5) + "test error: 0.25\n",
        steps(1, 5) + "Mean Absolute Error: 0.25\n",
        steps(1, 5) + "Error: 0.25\n",
        steps(1, 20) + "Evaluation failed: 0/200\n",
        steps(1, 20) + "Training aborted: stopped by user\n",
        steps(1, 20) + "No more shards. Exiting.\n",
        steps(1, 20) + "Error loading image 4.jpg: truncated\n",
        "Failed to load model: no such file\n" + steps(1, 5),
        "Best so far: loss=inf\nPrevious loss: inf\nThe data is ready\n",
        steps(1, 5) + "wandb: ERROR Dropped streaming file chunk\n",
        "torch.nn.LayerNorm: eps is kept\n",
        "> fit.py(9)main()\n(Pdb) x\n*** NameError: name 'x' is not defined\n(Pdb) c\n",
        "request 7: prompt: 'Fix:\\nTraceback (most recent call last):\\n  File \"a.py\", line 3, in <module>\\n    f()\\nKeyError: 3\\n', n=1\n",
        "<tool_response>\n" + traceback("KeyError: 3") + "</tool_response>\n",
    ],
)
def test_lines_that_only_look_like_last_words(log):
    assert verdict(log)[0] in ("no-failure-found", "recovered")


def test_quitting_the_debugger_is_no_failure():
    assert diagnose(traceback("bdb.BdbQuit")).diagnosis[:2] == ("interrupted", "Stopped from the debugger")


@pytest.mark.parametrize(
    "wrapper",
    [
        "subprocess.CalledProcessError: Command '['python', 'fit.py']' returned non-zero exit status 1.",
        "ray.train.WorkerGroupError: Training failed due to worker errors:",
        "torch.distributed.checkpoint.api.CheckpointException: CheckpointException ranks:dict_keys([1])",
    ],
)
def test_a_wrapper_is_no_finding_beside_its_content(wrapper):
    report = diagnose(traceback(OOM), traceback(wrapper).replace("fit.py", "launch.py"))
    assert [[finding.id for finding in incident.findings] for incident in report.incidents] == [["cuda-out-of-memory"]]


def test_a_compilers_error_is_placed_in_the_line_that_it_was_tracing():
    error = "torch._dynamo.exc.Unsupported: no rule for this call\n\nfrom user code:\n"
    cause = lead(traceback(error + frames(("net.py", 18, "forward", "return odd(x)"))))
    assert (cause.frame.file, cause.frame.line) == ("net.py", 18)


def test_without_a_frame_of_the_users_the_library_and_its_version_are_given():
    stack = frames(
        ("/opt/env/bin/tune", 8, "<module>", "sys.exit(main())"),
        (f"{LIB}/site-packages/peft/mapping.py", 70, "wrap", "check(x)"),
    )
    cause = lead("peft==0.11.1\nTraceback (most recent call last):\n", stack, "LookupError: odd\n")
    assert (cause.frame.function, cause.package) == ("wrap", "peft 0.11.1")
    assert cause.remarks == ("It was raised in peft 0.11.1.",)


def test_a_models_downloaded_code_is_not_the_users():
    cached = "/home/u/.cache/huggingface/modules/transformers_modules/acme/tiny/4f2a/modeling_tiny.py"
    stack = frames(("fit.py", 8, "<module>", "model(batch)"), (cached, 70, "forward", "check(x)"))
    assert lead("Traceback (most recent call last):\n", stack, "LookupError: odd\n").frame.file == "fit.py"


def test_an_unknown_error_is_told_by_its_step_and_its_ranks():
    cause = lead("world_size=2\n", steps(1, 7), traceback("LookupError: odd", rank=1), torchrun([-15, 1], 1))
    assert cause.remarks == ("It was raised in the job's own code, after epoch 1, step 7, on rank 1 alone.",)
    assert "Only rank 1" in cause.advice[-1].text


def test_an_error_that_was_logged_all_along_is_no_last_word():
    assert (
        verdict("ERROR:root:dropped a chunk of the dashboard's stream\nNoneType: None\n" * 300)[0] == "no-failure-found"
    )


def test_hydras_long_message_is_still_the_tracebacks():
    table = "".join(f"\nbuffer {name}: large\n" for name in "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN")
    end = "\nSet the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.\n"
    cause = lead("Error executing job with overrides: []\n", traceback(OOM, caught=True), table, end)
    assert cause.id == "cuda-out-of-memory"


def test_a_pipe_that_breaks_as_the_ctrl_c_arrives():
    broken = traceback(
        "BrokenPipeError: [Errno 32] Broken pipe",
        (f"{LIB}/multiprocessing/connection.py", 370, "_send", "n = write(self._handle, buf)"),
        caught=True,
    )
    assert verdict(steps(1, 3), broken, traceback("KeyboardInterrupt")) == ("interrupted", None)
    assert verdict(steps(1, 3), "Keyboard interrupt received, stopping\n") == ("interrupted", None)


def test_a_warning_that_the_program_printed_on_after():
    warning = "cuda/__init__.py:141: UserWarning: CUDA initialization: The NVIDIA driver on your system is too old (found version 11040).\n"
    assert verdict(warning) == ("failed", "cuda-driver-too-old")
    assert verdict(warning, "cpu\nloaded\nshape [16, 100]\nscores [0.5, 0.4]\n") == ("recovered", None)


def test_a_complaint_in_plain_words_counts_only_in_a_short_paste():
    complaint = "Failed to create the engine from plan.bin\n"
    assert lead(complaint).title == complaint.strip()
    assert verdict(steps(1, 20), complaint)[0] == "no-failure-found"


def test_a_title_leaves_out_what_only_follows_the_message():
    assert lead(traceback("LookupError: no such plan"), "layer 1: 128 weights\n").title == "LookupError: no such plan"


def test_a_known_message_that_was_pasted_without_its_type():
    cause = lead("Cannot convert a MPS Tensor to float64 dtype as the MPS framework doesn't support float64.\n")
    assert (cause.id is not None, cause.confidence) == (True, "medium")


def test_a_launchers_remark_on_an_exit_is_nobodys_last_word():
    exit_line = torchrun([1], 0).partition("Traceback")[0]
    assert verdict(exit_line, "ERROR:torch.distributed:no error file defined for parent\n")[1] == "child-process-failed"


CUT_OFF = traceback("").rstrip() + "\n"


def test_a_cut_off_traceback_ends_a_run_that_had_survived_an_error():
    cause = lead(steps(1, 5), traceback("KeyError: 'a'", caught=True), steps(6, 12), CUT_OFF)
    assert (cause.title, cause.frame.line) == ("A traceback that is cut off before its error", 40)


def test_the_error_that_a_person_quotes_completes_a_cut_off_traceback():
    cause = lead(f"My run stops with `{OOM}`\n```\n", CUT_OFF, "```\n")
    assert (cause.id, cause.confidence, cause.frame.line) == ("cuda-out-of-memory", "medium", 40)


@pytest.mark.parametrize(
    "header", ["", "Note: ", "[2026-03-14 09:00:00,100] SOLVER INFO    ", "2026-03-14 09:00:00,100 - fit - DEBUG - "]
)
def test_a_hint_about_an_error_is_no_error(header):
    hint = f"{header}If you encounter the error 'an illegal memory access was encountered', lower the batch size.\n"
    assert diagnose(steps(1, 3), hint).diagnosis.outcome == "no-failure-found"


def test_a_command_that_logs_its_fatal_error_as_a_warning():
    usage = "".join(f"    {number}. Run a mode: xtuner mode{number}\n" for number in range(20))
    cause = lead("03/14 09:00:00 - mmengine - WARNING - WARNING: command error: 'the plan is stale'!\n", usage)
    assert "the plan is stale" in shown(cause)


def test_the_frames_under_a_native_error_are_no_later_output():
    below = "".join(
        f"{depth:<3}     0x7f00aa00{depth:04x} /opt/lib/libplan.so(+0x4{depth}f) [0x7f00aa00{depth:04x}]\n"
        for depth in range(1, 6)
    ) + "".join(f"{depth:<3}     0x7f00aa00{depth:04x} plan::{name}() + 50\n" for depth, name in enumerate("ghijk", 6))
    assert "the plan is stale" in shown(lead(steps(1, 3), "[TensorRT-LLM][ERROR] the plan is stale\n", below))


def test_a_loss_that_is_named_before_its_split():
    rows = (f"stats after {count} examples: {{'loss/train': 'nan', 'loss/eval': '0.4'}}\n" for count in (32, 64, 96))
    assert lead(*rows).id == "non-finite-loss"


def test_a_missing_submodule_is_a_version_clash_and_explains_no_other_missing_module():
    clash = traceback("ModuleNotFoundError: No module named 'torch.fx.passes'", rank=0)
    findings = diagnose(clash, traceback("ModuleNotFoundError: No module named 'h5py'", rank=1)).incidents[0].findings
    assert {(one.id, one.ranks) for one in findings} == {("version-clash", (0,)), ("missing-module", (1,))}
    assert "symptom" not in {one.standing for one in findings}


def test_a_librarys_bare_assertion_shows_its_condition():
    inner = (f"{LIB}/planner/load.py", 12, "load", "assert self.plan is not None")
    assert "assert self.plan is not None" in shown(lead(traceback("AssertionError", inner)))


def test_a_summary_with_its_exit_code_is_not_read_again_from_its_last_line():
    tail = "  error_file: <N/A>\n  traceback : Signal 11 (SIGSEGV) received by PID 4188\n"
    assert lead(tail).id == "segmentation-fault"
    whole = diagnose((ROOT / "tests/recordings/jobs/torchrun-segfault.log").read_text())
    assert (whole.diagnosis.exception, whole.diagnosis.at.function) == (None, "decode")


def test_a_hint_that_is_logged_as_an_error_is_one():
    assert "plan" in shown(
        lead(steps(1, 3), "2026-03-14 09:30:00,100 - fit - ERROR - If you see this, the plan is lost\n")
    )


@pytest.mark.parametrize("names", [("a.err", "b.out"), ("b.err", "a.out")])
def test_a_cut_off_traceback_counts_whichever_file_is_read_first(names):
    texts = CUT_OFF, steps(1, 5) + traceback("KeyError: 'a'", caught=True) + steps(6, 12)
    inputs = [tracesift.NamedInput(name, text.encode()) for name, text in sorted(zip(names, texts, strict=True))]
    assert tracesift.analyze(*inputs).diagnosis.outcome == "failed"


def in_library(name, function="run", code="go()"):
    return f"{LIB}/site-packages/{name}/core.py", 7, function, code


@pytest.mark.parametrize(
    ("inner", "advice"),
    [
        ([in_library("wren"), ("data.py", 5, "find", "glob(paths)"), (f"{LIB}/glob.py", 20, "glob", "go()")], "Look at"),
        ([in_library("wren"), in_library("torch", "__getattr__")], "with what wren expects"),
        ([("fit.py", 1, "<module>", "import data"), ("data.py", 5, "<module>", "rows = read()"), in_library("wren")], "with what wren expects"),
        ([("fit.py", 1, "<module>", "import wren"), in_library("wren", "<module>")], "Importing wren fails"),
    ],
)  # fmt: skip
def test_an_unknown_error_is_laid_to_the_library_that_met_it(inner, advice):
    assert advice in diagnose(traceback("AttributeError: no plume", *inner)).diagnosis.next_steps[0].text


def test_a_program_may_say_in_its_last_line_that_an_error_occurred():
    assert verdict("reading a file\n" * 12, "Error occurred while saving the table: no room\n")[0] == "failed"


def test_a_programs_warnings_are_a_log_though_they_are_sentences():
    assert diagnose("Warning: the model was not in the list, so it is left out\n" * 12).has_log


def test_a_plain_exception_of_spawn_reports_its_workers_signal():
    assert verdict(traceback("Exception: process 1 terminated with signal SIGKILL"))[1] == "process-killed"


def test_an_unknown_error_tells_of_the_one_that_its_chain_begins_with():
    link = "\nDuring handling of the above exception, another exception occurred:\n\n"
    cause = diagnose(traceback("KeyError: 3", caught=True), link, traceback("TypeError: no plume")).incidents[0].cause
    assert cause.remarks[-1] == "Its chain begins with another error, at line 4: “KeyError: 3”."


def test_a_library_that_only_passes_arguments_on_is_not_said_to_expect_others():
    log = traceback("TypeError: no plume", in_library("torch", "decorate", "return func(*args, **kwargs)"))
    assert diagnose(log).diagnosis.next_steps[0].text.startswith("Look at")


def test_an_error_above_hundreds_of_alike_records_is_not_the_last_word():
    error = "2031-03-09 07:11:02,120 [ERROR] Error plotting the curve\n"
    distances = "".join(f"2031-03-09 07:11:03,{number:03} [INFO] distance: 0.{number}\n" for number in range(200))
    assert verdict(error) == ("failed", None)
    assert verdict(error, distances) == ("no-failure-found", None)
    flushed = "".join(f"distance: 0.{number}\n" for number in range(200))
    assert verdict(error, flushed) == ("failed", None)


@pytest.mark.parametrize(
    "thrown",
    [
        "terminate called after throwing an instance of 'std::length_error'\n  what():  vector\nAborted\n",
        "libc++abi: terminating due to uncaught exception of type std::length_error: vector\n",
        "libc++abi.dylib: terminating with uncaught exception of type std::length_error: vector\n",
    ],
)
def test_an_uncaught_native_exception_is_headed_by_its_message_and_has_no_traceback_to_fetch(thrown):
    diagnosis = diagnose(steps(1, 30), thrown).diagnosis
    assert (diagnosis.outcome, diagnosis.title) == ("failed", "Uncaught C++ exception std::length_error: vector")
    assert [step.text[:21] for step in diagnosis.next_steps] == ["Native code threw it."]


def test_a_record_above_a_traceback_that_is_cut_off_gets_its_place():
    cut = "Traceback (most recent call last):\n" + frames(("fit.py", 40, "fit", "step(batch)"))
    diagnosis = diagnose("ERROR:root:The worker hit an exception.\n", cut).diagnosis
    assert (diagnosis.title, diagnosis.at.line) == ("The worker hit an exception.", 40)
    assert diagnosis.next_steps[0].text.startswith("Fetch the rest of the traceback")


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        (3221225477, "segmentation-fault"),
        (-1073741571, "segmentation-fault"),
        (3221225620, "floating-point-exception"),
        (-1073740791, "process-aborted"),
        (3221225781, "missing-shared-library"),
    ],
)
def test_a_windows_status_names_the_crash(status, cause):
    assert verdict(steps(1, 30), f"Process finished with exit code {status}\n") == ("failed", cause)


def test_a_windows_status_names_the_rank_and_a_ctrl_c():
    assert diagnose(torchrun([-15, 3221225620], blamed=1)).diagnosis.rank == 1
    assert verdict(steps(1, 30), "Process finished with exit code -1073741510\n") == ("interrupted", None)


def test_a_shells_complaint_is_no_part_of_the_bare_error_above_it():
    cause = lead("CondaError: Run 'conda init' before 'conda activate'\njob.sh: line 9: torchrun: command not found\n")
    assert cause.id == "command-not-found"
    assert "failed to activate" in cause.advice[0].text


def test_a_complaint_that_led_to_a_traceback_is_not_said_to_leave_the_end_open():
    cause = lead((ROOT / "tests/recordings/scripts/activate-then-import.log").read_text())
    assert (cause.id, cause.remarks) == ("environment-not-activated", ())


HOOKED = frames(("fit.py", 90, "<module>", "main()"), ("fit.py", 40, "main", "load(plan)"))


@pytest.mark.parametrize(
    ("message", "cause"),
    [("the plan names no shard", None), ("[Errno 2] No such file or directory: 'plan.json'", "missing-file")],
)
def test_frames_that_a_hook_prints_without_header_and_type_keep_their_message(message, cause):
    found = lead(steps(1, 3), HOOKED, f"{message}\n", "Cleaning the scratch folder\n" * 5)
    assert (found.id, found.message, found.frame.line) == (cause, message, 40)
    assert not any("Fetch the rest" in step.text for step in found.advice)


@pytest.mark.parametrize("below", ["", "Any ideas?\n", "I have tried it twice, and it is the same.\n", steps(4, 4)])
def test_other_text_below_pasted_frames_is_not_their_message(below):
    cause = lead(HOOKED, "    ^^^^^^^^^^\n", below)
    assert cause.title == "A traceback that is cut off before its error"
    assert cause.evidence[0].text.strip() == "load(plan)"


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        ("Starting the second stage", "no-failure-found"),
        ("Loaded models/base-1b", "no-failure-found"),
        ("Loading the weights failed", "failed"),
        ("Saving was refused", "failed"),
        ("Running out of workers", "failed"),
    ],
)
def test_an_announcement_is_no_error_at_any_level(said, outcome):
    assert verdict(f"INFO:fit:reading the settings\nCRITICAL:fit:{said}\n")[0] == outcome


def test_a_python_warning_shows_that_the_script_outlived_a_shells_complaint():
    complaint = "job.sh: line 4: activate: No such file or directory\n"
    assert [one.id for one in diagnose(complaint).incidents[0].findings] == ["environment-not-activated"]
    assert verdict(complaint, "/srv/fit.py:12: UserWarning: this option is ignored\n")[0] == "recovered"


@pytest.mark.parametrize("message", ["the plan names no shard", "no such columns: ['rate']"])
def test_a_title_leaves_out_the_bracket_that_closes_its_record(message):
    assert diagnose(f"[2026-03-14 09:00:01,120: ERROR: main: {message}]\n").diagnosis.title == message


def test_rusts_hint_is_neither_message_nor_fix():
    hint = "note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace\n"
    cause = diagnose("thread 'main' panicked at src/plan.rs:7:5:\nthe plan is stale\n", hint).incidents[0].cause
    assert cause.message.endswith("the plan is stale")
    assert not any("BACKTRACE" in step.text for step in cause.advice)


CHORES = [
    "rm: cannot remove 'out/*.pt': No such file or directory\n",
    "mkdir: cannot create directory 'out': File exists\n",
    "/home/ada/.bashrc: line 7: /opt/conda/etc/profile.d/conda.sh: No such file or directory\n",
]
NO_DATA = "cp: cannot stat '/data/birds.tar': No such file or directory\n"


@pytest.mark.parametrize("chore", CHORES)
def test_a_chore_that_fails_ends_only_a_job_that_prints_no_more(chore):
    assert verdict(chore)[0] == "failed"
    assert verdict(chore, "Loaded 500 samples\n")[0] != "failed"
    assert "birds.tar" in shown(lead(chore, NO_DATA))


def test_a_start_up_file_still_explains_a_missing_command():
    missing = "job.sh: line 9: python: command not found\n"
    assert verdict(CHORES[2], missing) == ("failed", "environment-not-activated")


def test_a_scripts_farewell_clears_no_failed_copy():
    unpacking = "tar: birds.tar: Cannot open: No such file or directory\n"
    assert verdict(NO_DATA, "Job finished\n") == ("failed", "missing-file")
    assert lead(NO_DATA, unpacking, "Job finished\n").evidence[0].number == 1


def test_a_program_that_logs_below_a_failed_copy_has_outlived_it():
    records = [f"INFO:fit:{what} is ready\n" for what in ("the plan", "the model", "the loader", "the optimizer")]
    assert verdict(NO_DATA, *records)[0] == "recovered"


def test_a_failed_unit_test_was_not_caught_by_its_program():
    report = "FAIL: test_fit (__main__.Fit.test_fit)\n" + traceback("AssertionError: 52 not less than 51", caught=True)
    cause = lead(steps(1, 4), report, "\nRan 3 tests in 0.001s\n\nFAILED (failures=1)\n")
    assert cause.exception == "AssertionError"
    assert "caught" not in " ".join(cause.remarks)
