"""Experiments for people, and their answers beside a network's."""
