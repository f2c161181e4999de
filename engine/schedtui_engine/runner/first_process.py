"""Being PID 1 in a container, to which every orphan falls."""

import os
import signal


def leave_an_init_behind() -> None:
    """As PID 1, returns in a child. The parent passes signals on and reaps, so it can take no exit code of ours."""
    if os.getpid() != 1:
        return
    passed_on = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, {*passed_on, signal.SIGCHLD})
    runner = os.fork()
    if not runner:
        os.setpgid(0, 0)  # Or Ctrl-C would reach it twice.
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
        return
    while True:
        number = signal.sigwait({*passed_on, signal.SIGCHLD})
        if number in passed_on:
            os.kill(runner, number)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == runner:
                code = os.waitstatus_to_exitcode(ended[1])
                os._exit(code if code >= 0 else 128 - code)
