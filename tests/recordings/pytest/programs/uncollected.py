"""Fails to be collected."""

import tiling

SIZE = tiling.SIZE
