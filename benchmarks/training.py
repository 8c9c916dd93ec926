"""Times whole runs of `hyperbundle evaluate`, one for each seed, and prints their test figures."""

import argparse
import json
import resource
import statistics
import sys
import time

from benchmarks.harness import hyperbundle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `evaluate`.")
    parser.add_argument("folder")
    parser.add_argument("--seeds", type=int, default=3)
    arguments, passed_on = parser.parse_known_args()
    runs = []
    for seed in range(arguments.seeds):
        start = time.perf_counter()
        run = json.loads(
            hyperbundle("evaluate", arguments.folder, "--seed", seed, "--json", *passed_on)
        )
        runs.append(run["test"])
        print(
            f"seed {seed}: {run['test']['recall@20']:.4f} / {run['test']['ndcg@20']:.4f}, "
            f"epoch {run['epochs']} of {len(run['curve'])}, {time.perf_counter() - start:.1f} s"
        )
    for name in ("recall@20", "ndcg@20"):
        values = [run[name] for run in runs]
        spread = statistics.stdev(values) if len(values) > 1 else 0
        print(f"{name}: {statistics.mean(values):.4f} ± {spread:.4f}")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"peak memory: {peak * (1 if sys.platform == 'darwin' else 1024) / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
