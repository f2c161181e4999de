"""What every other folder uses: the errors and the clock."""
