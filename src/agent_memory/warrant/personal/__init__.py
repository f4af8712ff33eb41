"""Finds someone's health, pay, legal or family matters, or standing at work, in English text.

Word lists pick the few sentences that might tell one (`candidates`), and a classifier on the default model's embedding
decides on each of those (`classifier`).
"""
