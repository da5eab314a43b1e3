"""How a workspace is operated. Nothing here changes a number or a rule."""

from pydantic import Field

from evalpair.plan import Layout, read_document
from evalpair.plan.documents import Document
from evalpair.workspace import Workspace


class Settings(Document):
    reading: Layout = Field(default_factory=Layout, description="Defaults for every file that is ingested.")


def load_settings(workspace: Workspace) -> Settings:
    return read_document(Settings, workspace.settings) if workspace.settings.exists() else Settings()
