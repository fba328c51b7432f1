"""How `report` scales from 1,000 to 10,000 dialogues, and scoring against two baselines.

python -m tests.benchmarks.scoring [--dialogues N] [--oracle N] [--scoring-only]

Times are processor seconds on one thread, so that other work on the machine matters little.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from analysis.api import load
from analysis.metrics.scoring import Scorer
from chatbots.discovery.human_model import HumanModel, load_human_model
from chatbots.personas import builtin_personas
from tests.chatbots.tiny import log_likelihoods_slowly

MANAGE = Path(__file__).parents[2] / "manage.py"
OPENERS = ["Oh nice.", "Really?", "That sounds fun.", "I see.", "Ha, yes.", "Not me."]


def write_log(path, size):
    """Six turns a side, nine bots, three ratings and four dialogues a rater; no two alike."""
    rng, personas = random.Random(size), builtin_personas()
    with path.open("w") as file:
        for number in range(size):
            sides = dict(zip(("human_evaluator", "model"), rng.sample(personas, 2), strict=True))
            record = {
                "model_name": f"bot{number % 9}",
                "evaluator_id_hashed": f"rater{number // 4}",
                "human_persona": sides["human_evaluator"],
                "model_persona": sides["model"],
                "dialog": [
                    {"speaker": speaker, "text": f"{rng.choice(OPENERS)} {rng.choice(facts)}"}
                    for speaker, facts in [*sides.items()] * 6
                ],
                "evaluation_results": {name: rng.randint(1, 5) for name in ("a", "b", "c")},
            }
            print(json.dumps(record), file=file)
    return path


def time_report(log):
    """Seconds and peak megabytes of the whole command. Each log has a cache of its own."""
    home, out = log.with_suffix(".home"), log.with_suffix(".report")
    settings = {"EVALSITE_HOME": str(home), "EVALSITE_DETECTOR": "off", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, MANAGE, "report", log, "--out", out]
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"`report` failed on {log}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return usage.ru_utime + usage.ru_stime, megabytes


def score_afresh(model, item):
    """The fair baseline shares the decoder between facts, but keeps nothing between dialogues."""
    return HumanModel(model.model).log_likelihoods(item.exchanges, item.facts)


def score_plainly(model, item):
    """One forward pass for each message and fact."""
    return log_likelihoods_slowly(model, item.exchanges, item.facts)


def time_scoring(log, sample_size):
    """Ours is timed with the posterior, and the baselines for their likelihoods alone."""
    data, model = load(log), load_human_model()
    scorer, views = Scorer(data), data.analysed()
    start = time.process_time()
    scorer.scores_and_warning(views)
    ours = (time.process_time() - start) / len(views)
    print(f"Scoring: {1000 * ours:.1f} ms a dialogue")

    sample = [scorer.evidence(view) for view in views[:sample_size]]
    found = np.array(scorer.log_likelihoods(sample))
    for name, baseline in {"batched": score_afresh, "plain": score_plainly}.items():
        start = time.process_time()
        expected = [baseline(model, item) for item in sample]
        seconds = (time.process_time() - start) / len(sample)
        print(
            f"  the {name} baseline: {1000 * seconds:.0f} ms, {seconds / ours:.1f}x; "
            f"likelihoods differ by {np.abs(found - expected).max():.0e}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dialogues", type=int, default=1000, help="in the smaller log")
    parser.add_argument("--oracle", type=int, default=10, help="dialogues scored the plain way")
    parser.add_argument("--scoring-only", action="store_true", help="leave out `report`")
    options = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EVALSITE_HOME"] = folder
        sizes = (options.dialogues, 10 * options.dialogues)
        logs = [write_log(Path(folder, f"{size}.jsonl"), size) for size in sizes]
        time_scoring(logs[0], options.oracle)
        if options.scoring_only:
            return
        seconds = []
        for size, log in zip(sizes, logs, strict=True):
            (cold, peak), (cached, _) = time_report(log), time_report(log)
            print(f"{size:,} dialogues: {cold:.0f} s, {peak:.0f} MB; again, cached: {cached:.0f} s")
            seconds.append(cold)
        print(f"Time grows {seconds[1] / seconds[0]:.1f}-fold (target at most 12)")


if __name__ == "__main__":
    main()
