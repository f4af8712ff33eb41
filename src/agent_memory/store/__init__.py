"""Rows, and a change log in commit order. The store holds no rule about who may see what."""
