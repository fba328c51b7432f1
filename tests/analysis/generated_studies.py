"""Small studies and files of every kind, drawn at random, for tests of what reports say."""

import random

from analysis import records
from analysis.api import load
from analysis.dataset import Dataset
from tests.analysis.made_up import dialogue, sitting, study_record, trial
from tests.support.studies import RATING

SOLVED = {"name": "solved", "text": "Solved?", "options": ["Yes", "No"]}
VOTE = {"name": "better", "text": "Which is better?", "type": "vote"}
OUTCOMES = [{}] * 7 + [{"excluded_reason": "Spam"}, {"outcome": "left"}, {"outcome": "in_progress"}]


def generated(seed, folder):
    rng = random.Random(seed)
    return files(rng, folder) if seed % 4 == 3 else study(rng, side_by_side=seed % 4 == 2)


def study(rng, side_by_side):
    bots = list("abc")[: rng.randint(1 + side_by_side, 3)]
    questions = [RATING, *[SOLVED] * rng.randint(0, 1), *[VOTE] * side_by_side]
    plan = rng.choice([{}, {"primary": rng.choice(questions)["name"]}])
    keys = {"analysis": plan | rng.choice([{}, {"baseline": "a"}] if plan else [{}])}
    if plan and len(bots) > 1 and rng.random() < 0.3:
        keys["stopping"] = {"smallest_difference": 0.5, "looks": 2}
    turns, seconds = rng.choice([1, 2]), rng.choice([1, 240])
    record = study_record(
        personas="none",
        bots=dict.fromkeys(bots, "echo"),
        questions=questions,
        side_by_side=side_by_side,
        instructions="Be **kind**, and type `hello`.",
        chat={"min_turns": turns, "max_turns": turns, "max_words": turns}
        | {"message_seconds": seconds, "typing_delay": rng.choice([0, 1])},
        **keys,
    ).model_copy(update={"status": rng.choice(["open", "closed"])})

    size, tasks = rng.choice([0, 1, 2, 3, 8, 40]), rng.choice([0, 0, 1, 6])
    raters, origin = rng.choice([1, 3, 1000, 1000]), rng.choice(["live", "simulated"])
    data = Dataset(record, [])
    for n in range(size):
        rater, state, shown = f"r{n % raters}", rng.choice(OUTCOMES), {}
        task = f"task {rng.randrange(tasks)}" if tasks else ""
        for bot in rng.sample(bots, 1 + side_by_side):
            is_good = (bot == "b") != (rng.random() < 0.1)
            given = {"engagingness": rng.randint(1, 2) + 3 * is_good}
            given |= {"solved": "Yes" if is_good else "No"} if SOLVED in questions else {}
            shown[f"{n}{bot}"] = {} if "outcome" in state else given
            chat = dialogue(f"{n}{bot}", bot, rater, {}, lateness=3.0, origin=origin, task=task)
            data.dialogues.append(chat)
        votes = {"better": rng.choice(records.VOTES)} if side_by_side else {}
        flags = ["fast_typing"] * (n == 1)
        about = {"sitting": str(n), "origin": origin, "flags": flags, **state}
        data.trials.append(trial(n, rater, shown, votes, **about))
        data.sittings.append(sitting(n, rater, origin=origin, skips_delays=origin == "simulated"))
    return data


def files(rng, folder):
    """One sheet or two, with or without raters."""
    paths, raters = [], rng.choice([0, 0, 2, 1000])
    for source, bots in enumerate(["ab", "bc"][: rng.randint(1, 2)]):
        lines = ["bot,score,solved" + ",rater" * bool(raters)]
        for n in range(rng.choice([4, 6, 30])):
            bot = bots[n % 2]
            solved = "Yes" if (bot == bots[1]) != (n == 3) else "No"
            rater = f",r{n // 2 % raters}" if 0 < raters < 9 else f",r{n}" * bool(raters)
            lines.append(f"{bot},{rng.randint(1, 5)},{solved}{rater}")
        paths.append(folder / f"sheet{source}.csv")
        paths[-1].write_text("\n".join(lines))
    return load(*paths, ratings="score,solved")
