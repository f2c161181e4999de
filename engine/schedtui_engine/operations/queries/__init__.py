"""Read-only questions that the command line and the console ask of the store."""
