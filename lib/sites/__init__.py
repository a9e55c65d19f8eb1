"""Tjan (2000): memories at several sites along one pathway, and a race between their answers."""
