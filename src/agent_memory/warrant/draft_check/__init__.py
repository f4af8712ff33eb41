"""The draft check: whether a text gives away something that is withheld."""
