"""Thorat, van Gerven and Peelen (2018): a stream, a probe network, and a cue that feeds back."""
