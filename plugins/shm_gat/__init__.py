"""A graph attention network, with weights for infrared data on sandwich panels."""
