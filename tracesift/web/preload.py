"""Runs once, in the process that the workers are forked from. It sees no visitor's log."""

import gc
import resource
import signal

import tracesift.web.workers  # noqa: F401
from tracesift.model.limits import Limits
from tracesift.web.analyzer import Analyzer

# A signal to the whole group is for the server, which ends this process by exiting.
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a worker's core file would hold the log
Analyzer((), Limits()).warm_up()
gc.freeze()  # or else each worker's collector would copy the pages that they share
