"""Examines thousands of generated kernels. Each is known by its seed, so a run resumes."""

import gc
import json
import traceback
from collections import Counter
from itertools import count, islice
from multiprocessing import Pool
from pathlib import Path
from random import Random

import click
from agreement import examine
from core_agreement import GENERATORS, examine_cores
from kernel_generator import tile_kernel
from queue_generator import queue_kernel


def outcome(seed):
    """Every fifth seed gives a kernel with queues, and one in 21 is rewritten more than once."""
    if seed < 0:
        return outcome_of_cores(seed)
    generator = tile_kernel if seed % 5 else queue_kernel
    kernel, counts, failure = generator(Random(seed).randint), Counter(kernels=1), None
    try:
        examine(kernel, counts, rewrites_again=seed % 21 == 0)
    except Exception:
        failure = f"{kernel.text}\n{traceback.format_exc()}"
    return {"seed": seed, "kind": generator.__name__, "counts": counts, "failure": failure}


def outcome_of_cores(seed):
    """Their seeds are negative in the cache."""
    counts, failure = Counter(), None
    try:
        examine_cores(-1 - seed, counts)
    except Exception:
        failure = traceback.format_exc()
    kind = GENERATORS[(-1 - seed) % len(GENERATORS)].__name__
    return {"seed": seed, "kind": kind, "counts": counts, "failure": failure}


@click.command(help=__doc__)
@click.option("--tiles", default=4400, help="How many PTO kernels.")
@click.option("--queues", default=600, help="How many with queues, which take five times as long.")
@click.option("--cores", default=2000, help="How many for several cores.")
@click.option("--cache", type=click.Path(path_type=Path), default="build/random-kernels.jsonl")
@click.option("--jobs", "-j", default=1)
def main(tiles, queues, cores, cache, jobs):
    gc.set_threshold(100_000, 100)
    cache.parent.mkdir(parents=True, exist_ok=True)
    cache.touch()
    known = {each["seed"]: each for each in map(json.loads, cache.read_text().splitlines())}
    seeds = sorted([*islice((n for n in count() if n % 5), tiles), *range(0, 5 * queues, 5)])
    seeds += range(-1, -1 - cores, -1)
    wanted = [seed for seed in seeds if seed not in known or known[seed]["failure"]]
    with Pool(jobs) as pool, cache.open("a") as file:
        for each in pool.imap_unordered(outcome, wanted):
            known[each["seed"]] = each
            print(json.dumps(each), file=file, flush=True)
    for kind in sorted({each["kind"] for each in known.values()}):
        counts = (Counter(each["counts"]) for each in known.values() if each["kind"] == kind)
        click.echo(f"{kind}: {dict(sum(counts, Counter()))}")
    if failed := sorted(seed for seed, each in known.items() if each["failure"]):
        raise click.ClickException(f"seeds {failed} fail: see {cache}")


if __name__ == "__main__":
    main()
