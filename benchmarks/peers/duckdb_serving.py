"""Suggestions by the published TF-IDF score: one DuckDB query a request, on a sorted table in memory.

Usage: python -m benchmarks.peers.duckdb_serving LAKE
"""

import socket
import sys
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from tagmill.lake.store import Lake
from tagmill.settings import load_settings

QUERY = """
    SELECT other, sum(weight) AS score FROM neighbours
    WHERE tag IN $tags AND other NOT IN $tags AND starts_with(other, $prefix)
    GROUP BY other ORDER BY score DESC, other LIMIT 10
"""


def main(lake: str) -> None:
    db = Lake(Path(lake), load_settings().spark).connect()
    db.execute("CREATE TABLE neighbours AS SELECT tag, other, weight FROM cooccurrence ORDER BY tag")

    async def suggest(request: Request) -> JSONResponse:
        query = await request.json()
        rows = db.execute(QUERY, {"tags": query["tags"], "prefix": query["prefix"]}).fetchall()
        return JSONResponse({"suggestions": [{"tag": tag, "score": score} for tag, score in rows]})

    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
    app = Starlette(routes=[Route("/api/suggest", suggest, methods=["POST"])])
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
