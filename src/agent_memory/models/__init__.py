"""Back ends for embedding and chat models. Each loads its libraries on first use."""
