"""The pages where an admin manages people, agents, targets and policy."""
