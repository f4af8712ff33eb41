"""Imports conversations from the transcripts of Claude Code and Codex, and the exports of ChatGPT and claude.ai."""
