"""An append-only Merkle log for each workspace. Knows nothing of approvals."""
