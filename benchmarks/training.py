"""Times whole runs of `hyperbundle evaluate`, one for each seed, and prints their test figures."""

import argparse
import json
import statistics

from benchmarks.harness import COMMAND, cost_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `evaluate`.")
    parser.add_argument("folder")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peer", help="a shell command that runs another system, timed first")
    arguments, passed_on = parser.parse_known_args()
    peer = arguments.peer and cost_of("sh", "-c", arguments.peer)
    if peer:
        print(f"peer: {peer.seconds:.1f} s, {peer.megabytes:,.0f} MB")
    runs = []
    for seed in range(arguments.seeds):
        cost = cost_of(COMMAND, "evaluate", arguments.folder, "--seed", seed, "--json", *passed_on)
        run = json.loads(cost.output)
        runs.append(run["test"])
        epochs = len(run["curve"])
        print(
            f"seed {seed}: {run['test']['recall@20']:.4f} / {run['test']['ndcg@20']:.4f}, "
            f"epoch {run['epochs']} of {epochs}, {run['training_seconds'] / max(epochs, 1):.2f} s "
            f"an epoch, {cost.seconds:.1f} s in all, {cost.megabytes:,.0f} MB"
            + (f", {peer.seconds / cost.seconds:.1f}x the peer's speed" if peer else "")
        )
    for name in ("recall@20", "ndcg@20"):
        values = [run[name] for run in runs]
        spread = statistics.stdev(values) if len(values) > 1 else 0
        print(f"{name}: {statistics.mean(values):.4f} ± {spread:.4f}")


if __name__ == "__main__":
    main()
