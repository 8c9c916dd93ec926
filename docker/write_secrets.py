"""The stack's first step: random passwords and keys, in one folder for each reader.

What exists is kept, so the step may run at every start, and again after an interruption.
"""

import os
import secrets
from argparse import ArgumentParser
from pathlib import Path


def keep(path: Path, text: str) -> str:
    """The file's text, which is `text` if the file is new."""
    if not path.exists():
        partial = path.with_suffix(".partial")
        with partial.open("w") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        partial.rename(path)
    return path.read_text().strip()


def write_secrets(folder: Path, postgres: str, redis: str) -> None:
    os.umask(0o027)  # the servers read theirs through the group
    password = keep(folder / "postgres/password", secrets.token_hex(24))
    url = f"postgresql://hyperbundle:{password}@{postgres}/hyperbundle"
    keep(folder / "app/hyperbundle_database_url", url)
    password = keep(folder / "redis/redis.conf", f"requirepass {secrets.token_hex(24)}").split()[1]
    keep(folder / "app/hyperbundle_redis_url", f"redis://:{password}@{redis}")
    for name in ("api_key", "admin_key"):
        keep(folder / f"app/hyperbundle_{name}", f"hb_{secrets.token_urlsafe(32)}")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--postgres", metavar="HOST:PORT", required=True)
    parser.add_argument("--redis", metavar="HOST:PORT", required=True)
    write_secrets(**vars(parser.parse_args()))
