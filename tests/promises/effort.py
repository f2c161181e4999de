"""How hard the random tests try. For a long run: PROMISES_EXAMPLES=2000 PROMISES_SEED=7."""

import os

EXAMPLES = int(os.environ.get("PROMISES_EXAMPLES", 50))
SEED = int(os.environ.get("PROMISES_SEED", 1))
