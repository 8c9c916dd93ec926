"""Times `hyperbundle train`, the whole job, on generated shops of rising size."""

import argparse

from benchmarks import shop_data
from benchmarks.harness import COMMAND, cost_of, hyperbundle, new_home


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scales", type=float, nargs="+", default=[1, 10], help="times Youshu")
    parser.add_argument("--epochs", type=int, default=4, help="the same at each size")
    arguments = parser.parse_args()
    first = None
    for scale in arguments.scales:
        with new_home() as home:
            shop_data.write_research_folder(shop_data.generate(scale), home / "shop")
            hyperbundle("import", home / "shop")
            cost = cost_of(COMMAND, "train", "--set", f"epochs={arguments.epochs}")
        first = first or cost
        growth = scale / arguments.scales[0]
        time, memory = cost.seconds / first.seconds, cost.megabytes / first.megabytes
        print(
            f"{scale:g}x: {cost.seconds:.0f} s ({time / growth:.2f}x linear), "
            f"{cost.megabytes:,.0f} MB ({memory / growth:.2f}x linear)"
        )


if __name__ == "__main__":
    main()
