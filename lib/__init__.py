"""The mechanisms behind the chapters of cuebook."""
