"""Measures our training and decoding against the plain form of the equations."""
