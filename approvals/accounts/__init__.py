"""Workspaces, people, agents, tokens, targets and the policy in force."""
