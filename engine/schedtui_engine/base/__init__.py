"""What every other folder uses: the errors, the clock and the process table."""
