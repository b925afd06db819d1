"""Scoring: matching edges to the truth, curves, and reports."""
