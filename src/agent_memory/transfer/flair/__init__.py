"""Imports from Flair."""
