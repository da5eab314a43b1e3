"""SQL over a workspace's views."""

from typing import Any

import duckdb

from evalpair.errors import EvalpairError
from evalpair.store.catalog import connect_for, is_current
from evalpair.store.folders import Folders
from evalpair.workspace import Workspace


def run_query(workspace: Workspace, query: str) -> list[dict[str, Any]]:
    if not query.strip(" \t\n;"):
        raise EvalpairError("The query is empty. Try: evalpair sql 'FROM latest_decisions'")
    folders = Folders(workspace)
    folders.check_format()
    if not (folders.is_indexed() and is_current(folders)):
        from evalpair.store.commits import Store  # slow to import, and only needed for repairs

        Store(workspace)
    try:
        with connect_for(folders, query) as connection:
            answer = connection.execute(query) or connection.execute("SELECT NULL WHERE false")
            names: list[str] = []
            for name, *_ in answer.description or []:
                names.append(f"{name}_{len(names)}" if name in names else name)
            return [dict(zip(names, row, strict=True)) for row in answer.fetchall()]
    except duckdb.Error as error:
        raise EvalpairError(
            f"{error}\n`evalpair sql 'SHOW TABLES'` lists the views, and DESCRIBE their columns."
        ) from None
