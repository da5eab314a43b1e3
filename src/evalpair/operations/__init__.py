"""What people do besides judging: release, withdraw, sign, reproduce, plan sample sizes and ask for the status."""
