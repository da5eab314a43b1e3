"""Serve the nightly and on-release deployments, as `evalpair serve` does: python flows/serve.py WORKSPACE"""

import sys

from evalpair.flows.serving import serve
from evalpair.settings import load_settings
from evalpair.workspace import Workspace

if __name__ == "__main__":
    workspace = Workspace.at(sys.argv[1] if len(sys.argv) > 1 else ".")
    serve(workspace, load_settings(workspace))
