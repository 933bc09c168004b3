"""Reads the agents' logs and the person's memory files. Each agent's own formats are in `profiles/agents/`."""
