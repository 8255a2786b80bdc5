"""What a team has written down for agents: `AGENTS.md` and skills, and the tools for them."""
