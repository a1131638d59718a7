"""The lines and the half-built traces of a Python traceback, which the parser and the untangler both work on."""
