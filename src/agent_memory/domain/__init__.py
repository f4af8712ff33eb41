"""The memory and the other stored records, with the rules that need no store."""
