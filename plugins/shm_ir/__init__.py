"""Infrared thermography under cyclic load: the thermoelastic signal of a face."""
