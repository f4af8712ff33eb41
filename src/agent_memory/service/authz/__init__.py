"""Authorization: who may read what, and taking out of a reply what its reader may not know."""
