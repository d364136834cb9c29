import signal

# A shell ignores Ctrl-C in the jobs that it starts in the background, and Python then installs no handler.
signal.signal(signal.SIGINT, signal.default_int_handler)
