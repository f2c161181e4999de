"""How the engine's data is shown: the marks, words and result records that every view shares."""
