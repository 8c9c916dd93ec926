"""Functions for a child process to run."""

import os


def exit_with(code, report):
    os._exit(code)
