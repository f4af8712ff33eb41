"""Who is calling, and which labels they hold."""
