"""How hard the random tests try. For a long run: PROMISES_LIVES=2000 PROMISES_SEED=7."""

import os

EXAMPLES = int(os.environ.get("PROMISES_EXAMPLES", 50))
LIVES = int(os.environ.get("PROMISES_LIVES", 130))
SEED = int(os.environ.get("PROMISES_SEED", 1))
