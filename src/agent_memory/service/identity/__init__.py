"""Users, grants, tokens and logins."""
