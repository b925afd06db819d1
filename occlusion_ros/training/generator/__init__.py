"""Synthetic RGB-D scenes with exact occlusion edges: shapes, layout, rendering, sensors."""
