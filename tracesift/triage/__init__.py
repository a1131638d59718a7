"""Diagnoses many jobs, and groups their failures.

tree > layout (by names) > local or cluster (each runs examine) > summary > text, JSON, CSV or HTML
"""
