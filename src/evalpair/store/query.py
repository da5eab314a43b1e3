"""SQL over a workspace's views."""

from typing import Any

import duckdb

from evalpair.errors import EvalpairError
from evalpair.store.catalog import connect_for, is_current, kinds_read_by
from evalpair.store.damage import DamagedFileError
from evalpair.store.folders import Folders
from evalpair.store.scan import scan
from evalpair.workspace import Workspace


def run_query(workspace: Workspace, query: str) -> list[dict[str, Any]]:
    if not query.strip(" \t\n;"):
        raise EvalpairError("The query is empty. Try: evalpair sql 'FROM latest_decisions'")
    folders = Folders(workspace)
    folders.check_format()
    kinds = kinds_read_by(query)
    is_ready = folders.is_indexed() and (is_current(folders) or not workspace.is_writable())
    if not is_ready or (kinds and scan(folders, kinds)):
        from evalpair.store.commits import Store  # slow to import, and only needed for repairs

        store = Store(workspace)  # a temporary index lasts as long as this does
        folders = store.folders
        if damaged := store.find_damage(kinds):
            raise DamagedFileError(damaged[0])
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
