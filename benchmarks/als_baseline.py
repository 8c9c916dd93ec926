"""The peer for serving speed: `implicit`'s ALS behind a plain FastAPI route.

It has no keys, no storage and no fresh events.
"""

import argparse
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

from training.folder import read_folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, required=True)
    arguments = parser.parse_args()
    threadpool_limits(1)  # as `implicit` advises
    data = read_folder(arguments.folder).data
    edges = sparse.csr_matrix(data.bundle_edges)
    edges.indices, edges.indptr = edges.indices.astype("int32"), edges.indptr.astype("int32")
    model = AlternatingLeastSquares(factors=64, random_state=0, num_threads=1)
    model.fit(edges, show_progress=False)
    app = FastAPI()

    @app.get("/users/{user_id}/bundles")
    async def bundles(user_id: str, k: int = 20) -> Any:
        row = data.users.rows[user_id]
        rows, scores = model.recommend(row, edges[row], N=k)
        pairs = zip(rows.tolist(), scores.tolist(), strict=True)
        return {"bundles": [{"bundle_id": data.bundles.ids[b], "score": s} for b, s in pairs]}

    uvicorn.run(app, port=arguments.port, access_log=False)


if __name__ == "__main__":
    main()
