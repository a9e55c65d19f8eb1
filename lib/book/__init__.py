"""Executing the chapters, rendering the book, and checking that its results still hold."""
