"""How fast a diff is shown, beside Gitea, and how its cost grows with its size."""
