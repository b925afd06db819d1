"""Folders, videos and bags; decoding; pairing and registering colour with depth."""
