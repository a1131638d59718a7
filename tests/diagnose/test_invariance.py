"""The verdict follows the job's story, not the way its log was written down."""

import random

import pytest
from support.job_logs import traceback
from support.stories import STORIES, Event, by_rank, tell, verdict_of, written

import tracesift

every_story = pytest.mark.parametrize("seed", range(2 * len(STORIES)))
NEUTRAL = ("gpu {} temperature 61 C, power 280 W\n", "cache: {} entries\n", "will compile kernel {} later\n")


def unstamped(story):
    """Without clocks, a stall cannot be told from a job that ran out of time."""
    return ("failed", "slurm-time-limit", None, None) if story.verdict[1] == "silent-stall" else story.verdict


@every_story
def test_stamped_streams_merged_or_split(seed):
    story = tell(seed)
    assert verdict_of(written(story.events)) == story.verdict
    assert verdict_of(by_rank(story.events, labelled=False)) == story.verdict
    outputs = {
        f"job.{name}": written([one for one in story.events if one.stdout == (name == "out")])
        for name in ("out", "err")
    }
    assert verdict_of({name: text for name, text in outputs.items() if text}) == story.verdict


@every_story
def test_files_joined_end_to_end(seed):
    story = tell(seed)
    files = list(by_rank(story.events).items())
    random.Random(seed).shuffle(files)
    assert (
        verdict_of("".join(text for name, text in sorted(files, key=lambda file: file[0] == "slurm.err")))
        == story.verdict
    )


@every_story
@pytest.mark.parametrize("stamped", [True, False])
def test_files_in_any_order(seed, stamped):
    rng = random.Random(seed)
    texts = list(by_rank(tell(seed).events, stamped=stamped).values())
    verdicts = set()
    for _ in range(3):
        rng.shuffle(texts)
        verdicts.add(verdict_of({f"{name}.log": text for name, text in zip("abcdef", texts, strict=False)}))
    assert len(verdicts) == 1


@every_story
def test_ranks_renumbered(seed):
    story = tell(seed)
    number = dict(enumerate(random.Random(seed).sample(range(story.ranks), story.ranks)))
    events = [event._replace(rank=number.get(event.rank)) for event in story.events]
    expected = (*story.verdict[:3], number.get(story.verdict[3]))
    assert verdict_of(written(events)) == verdict_of(by_rank(events)) == expected


@every_story
@pytest.mark.parametrize("stamped", [True, False])
def test_neutral_lines_inserted(seed, stamped):
    story, rng = tell(seed), random.Random(seed)
    end = story.events[-1].seconds
    noise = [
        Event(rng.uniform(0, end), rng.randrange(story.ranks), rng.choice(NEUTRAL).format(index))
        for index in range(400)
    ]
    noise += [Event(0, 0, line.format(0)) for line in NEUTRAL]
    events = sorted(story.events + noise, key=lambda event: event.seconds)
    assert verdict_of(written(events, stamped)) == (story.verdict if stamped else unstamped(story))


@every_story
def test_standard_output_flushed_late(seed):
    story, rng = tell(seed), random.Random(seed)
    flushed = rng.choice((0, rng.uniform(0, story.events[-1].seconds)))
    held = [event for event in story.events if event.stdout and event.seconds >= flushed]
    events = [event for event in story.events if event not in set(held)] + held
    assert verdict_of(written(events, stamped=False)) == unstamped(story)


@every_story
@pytest.mark.parametrize("start", ["nohup: ignoring input\n", "dev@box:~/fit$ torchrun fit.py\n"])
def test_an_earlier_run_in_front(seed, start):
    story = tell(seed)
    earlier = written([event._replace(seconds=event.seconds - 3 * 86400) for event in tell(seed + 2).events])
    got = verdict_of(start + earlier + traceback("ValueError: old") + start + written(story.events))
    healthy = story.verdict[0] == "no-failure-found"
    assert got == (("recovered", None, None, None) if healthy else story.verdict)


@pytest.mark.parametrize("seed", range(len(STORIES)))
def test_a_log_past_the_prefilters_threshold(seed):
    story = tell(seed, steps=9000)
    text = written(story.events)
    report = tracesift.analyze_text(text)
    kept = max((len(incident.lines) for incident in report.incidents), default=0)
    assert kept < text.count("\n") / 2
    assert verdict_of(text) == story.verdict
