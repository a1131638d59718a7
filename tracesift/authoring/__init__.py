"""Tools for those who write signatures: a first draft from a log, and the checks."""
