"""Creating and changing memories, and the side effects of that."""
