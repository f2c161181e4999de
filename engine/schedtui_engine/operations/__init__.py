"""What operators ask and change. The command line, the console and the client all call these."""
