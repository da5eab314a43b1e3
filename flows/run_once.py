"""Run the flow once on the Prefect API that your profile names: python flows/run_once.py WORKSPACE"""

import sys
from pathlib import Path

from evalpair.flows.judge import judge

if __name__ == "__main__":
    judge(str(Path(sys.argv[1] if len(sys.argv) > 1 else ".").resolve()))
