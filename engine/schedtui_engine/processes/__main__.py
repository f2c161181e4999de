"""Runs as the supervisor, or as a worker that needs an interpreter of its own. Standard input leads to the runner."""

import gc
import sys

if __name__ == "__main__":
    gc.disable()  # Loading makes many objects and frees almost none.
    from schedtui_engine.processes import supervisor, worker

    worker.prepare()
    if sys.argv[1] == "supervisor":
        supervisor.main(int(sys.argv[2]))  # It returns only in a worker that it has forked.
    worker.main()
