"""Flat and curved panels of plies, with or without a core, and inserts in any ply."""
