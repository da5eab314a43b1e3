"""What a workspace's history means now: which runs, baselines and decisions are in force. No I/O."""
