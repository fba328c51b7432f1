"""The paper's study, with its nine bots and typing delays, on one `serve` with SQLite.

A fixed number of simulated workers is at work, and each who finishes is replaced. With --waiting,
that many more come to the full site.
"""

import argparse
import asyncio
import itertools
import random
import statistics
import sys
import time
from datetime import timedelta

import httpx
from django.utils import timezone

from tests.benchmarks.scratch_site import scratch_site
from tests.support.processes import Web

MESSAGE_SECONDS = 35  # From one of a worker's messages to the next, on average.
REPLY_TARGET, PAGE_TARGET, MEMORY_TARGET = 5, 0.2, 1500


def make_paper_study(allocation="equal"):
    from surveys.studies import create_study
    from surveys.study_file.reading import PRESETS, parse_study_file, preset_text

    text = preset_text("paper").replace("[discovery]", f'[discovery]\nallocation = "{allocation}"')
    return create_study(parse_study_file(text, PRESETS))


async def load_pages(url, paths, seconds):
    """Workers load few pages while they chat, so someone reloads theirs twice a second."""
    async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=60) as client:
        while True:
            await asyncio.sleep(random.expovariate(2))
            if paths:
                started = time.perf_counter()
                (await client.get(random.choice(paths))).raise_for_status()
                seconds.append(time.perf_counter() - started)


async def keep_busy(protocol, route, url, options):
    """Returns the workers' records, and the times of the reloaded pages."""
    from surveys.rehearsal.habits import Habits
    from surveys.rehearsal.worker import SimulatedWorker

    thinking = MESSAGE_SECONDS - statistics.mean(protocol.chat.typing_delay)
    habits = Habits(think_seconds=lambda rng: rng.expovariate(1 / thinking), wants_delays=True)
    records, paths, page_seconds, numbers = [], [], [], itertools.count()

    async def note_path(response):
        if response.is_redirect:
            paths.append(response.headers["Location"])

    async def seat(wait):
        await asyncio.sleep(wait)
        for number in numbers:
            seed = options.seed * 10_000 + number
            worker = SimulatedWorker(protocol, route, [url], habits, name=f"{number}", seed=seed)
            worker.browser.http.event_hooks["response"].append(note_path)
            records.append(worker.record)
            await worker.run()

    waits = [options.ramp * n / options.workers for n in range(options.workers)]
    waits += [options.ramp * (1.1 + n / options.waiting) for n in range(options.waiting)]
    tasks = [*map(seat, waits), load_pages(url, paths, page_seconds)]
    try:
        await asyncio.wait_for(asyncio.gather(*tasks), options.ramp + options.seconds)
    except TimeoutError:
        return records, page_seconds


def percentile(values, share):
    return statistics.quantiles(values, n=100, method="inclusive")[share - 1]


def describe(seconds):
    p50, p95 = (percentile(seconds, share) * 1e3 for share in (50, 95))
    return f"{len(seconds)}, p50 {p50:.0f} ms, p95 {p95:.0f} ms"


def reply_seconds(since):
    """Until each reply was ready. One that never came counts with its age."""
    from surveys.models import Message, ReplyJob

    ready = Message.objects.filter(created_at__gte=since).exclude(latency=None)
    now = timezone.now()
    late = ReplyJob.objects.exclude(status__in=["done", "cancelled"]).filter(due_at__lt=now)
    return [
        *ready.values_list("latency", flat=True),
        *((now - job.created_at).total_seconds() for job in late),
    ]


def measure(folder, options):
    from surveys.models import Participation
    from surveys.rehearsal.run import simulated_places

    study = make_paper_study(options.allocation)
    with (
        Web(folder / "web.log") as web,
        simulated_places(study, 900, web.url, "link", "benchmark") as route,
    ):
        time.sleep(options.warm_up)
        since, cpu = timezone.now() + timedelta(seconds=options.ramp), web.cpu_seconds()
        records, reloads = asyncio.run(keep_busy(study.protocol, route, web.url, options))
        replies, memory = reply_seconds(since), web.peak_megabytes()
        cores = (web.cpu_seconds() - cpu) / (options.ramp + options.seconds)
        chatting = study.dialogues.filter(status="chatting").count()
        waiting = Participation.objects.on("waiting").filter(arm=None, seats=None).count()
    pages = [each for record in records for each in record.page_seconds]
    print(
        f"{chatting} chatting and {waiting} waiting unassigned at the end; {len(replies)} replies, "
        f"one per worker every {options.seconds * options.workers / len(replies):.0f} s\n"
        f"Replies ready: p50 {percentile(replies, 50):.2f} s, p95 {percentile(replies, 95):.2f} s, "
        f"most {max(replies):.2f} s (target: p95 {REPLY_TARGET} s)\n"
        f"Workers' requests: {describe(pages)}. Reloaded pages: {describe(reloads)} "
        f"(target: p95 {PAGE_TARGET * 1e3:.0f} ms)\n"
        f"Server: {cores:.2f} cores, peak memory {memory:.0f} MB (target: {MEMORY_TARGET} MB)"
    )
    assert "ERROR" not in web.output(), web.output()
    assert not [record.detail for record in records if record.outcome in ("gave_up", "failed")]
    return (
        percentile(replies, 95) <= REPLY_TARGET
        and max(percentile(pages, 95), percentile(reloads, 95)) <= PAGE_TARGET
        and memory < MEMORY_TARGET
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=50, help="Also the site's capacity.")
    parser.add_argument("--waiting", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=180)
    parser.add_argument("--ramp", type=float, default=20, help="Seconds over which workers come.")
    parser.add_argument("--warm-up", type=float, default=8, help="Seconds for networks to load.")
    parser.add_argument("--allocation", default="equal", help="Or adaptive, or fast.")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with scratch_site(EVALSITE_CAPACITY=str(options.workers)) as folder:
        met = measure(folder, options)
    print("Every target is met." if met else "A target is missed.")
    sys.exit(not met)


if __name__ == "__main__":
    main()
