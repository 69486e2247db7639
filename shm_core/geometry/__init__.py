"""Geometry that needs no twin."""
